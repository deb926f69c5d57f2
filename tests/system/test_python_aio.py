"""muster.aio."""

import asyncio
import inspect
import math
import threading

import pytest

from harness import PATIENCE, wait_until
from harness.python import admin, client, muster, packages, script  # noqa: F401

pytestmark = pytest.mark.plain


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


@pytest.mark.parametrize("name", ["Client", "Member", "Lease", "Watch"])
def test_it_has_the_same_calls(muster, name):
    def calls(kind):
        found = inspect.getmembers(kind, callable)
        return {name: inspect.signature(call).parameters for name, call in found if name[0] != "_"}

    assert calls(getattr(muster.aio, name)) == calls(getattr(muster, name)) != {}


def test_joining_placing_and_watching_across_a_restart(cluster, head, muster, admin):
    async def main():
        me = await muster.aio.join("a", labels={"gpu": "h100"}, **admin)
        async with me, await muster.aio.connect(**admin) as client, client.watch() as watch:
            assert (await watch.next()).type == "ready"
            async with client.place({"gpu": "h100"}) as lease:
                ending = asyncio.create_task(lease.wait())
                drained = asyncio.create_task(me.wait_for_drain())
                with pytest.raises(muster.TimedOut):
                    await me.wait_for_drain(0.01)
                head.kill()
                draining = asyncio.create_task(client.drain("a", message="🛑"))
                await asyncio.to_thread(head.start)
                await draining
                assert (await drained).message == "🛑"
                await me.leave("preempted", "spot notice")
                with pytest.raises(muster.NodeDied, match="preempted.*spot notice"):
                    await ending
            async for event in watch:
                if event.type == "died":
                    watch.close()
            assert [past async for past in client.events()][-1] == event
            await client.backup(cluster.folder / "backup")

    run(main())
    assert (cluster.folder / "backup").stat().st_size > 0


def test_cancelling_a_task_withdraws_its_request(muster, admin, client):
    async def main():
        async with muster.aio.connect(**admin) as mine:
            for place in (mine.place, mine.place_detached):
                task = asyncio.create_task(place("absent", wait=math.inf))
                await asyncio.to_thread(wait_until, client.leases)
                task.cancel()
                await asyncio.to_thread(wait_until, lambda: not client.leases())
                assert task.cancelled()

    run(main())


def test_many_calls_take_no_threads_and_closing_ends_them(muster, admin):
    client = muster.aio.connect(**admin)

    async def crowd():
        threads = set(threading.enumerate())
        assert await asyncio.gather(*(client.nodes() for _ in range(1000))) == [[]] * 1000
        assert set(threading.enumerate()) <= threads

    async def close():
        waits = [client.wait("absent"), client.place("absent", wait=math.inf)]
        tasks = [asyncio.create_task(wait) for wait in waits]
        await client.status()
        with pytest.raises(muster.Invalid, match="another event loop"):
            await asyncio.to_thread(run, client.status())
        await client.close()
        return await asyncio.gather(*tasks, return_exceptions=True)

    run(crowd())
    assert [type(error) for error in run(close())] == [muster.Cancelled] * 2


def test_an_exception_in_a_members_block_is_a_crash(muster, admin, client):
    async def main():
        async with muster.aio.join("a", **admin):
            raise KeyError("shard")

    with pytest.raises(KeyError):
        run(main())
    assert client.node("a").death.message == "KeyError: 'shard'"


def test_a_full_queue_refuses_and_memory_stays_flat(head, script):
    head.kill()
    program = script("""
        import asyncio, resource

        async def refused(client, count):
            for _ in range(count):
                try:
                    await client.drain("a", message="x" * 4000)
                except muster.QueueFull:
                    continue
                sys.exit("the queue took too much")
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        async def main():
            async with muster.aio.connect(queue_limit=64 * 1024) as client:
                tasks = [asyncio.create_task(client.nodes()) for _ in range(1000)]
                await asyncio.sleep(0)
                before = await refused(client, 100)
                print(await refused(client, 5000) - before)
                answers = await asyncio.gather(*tasks, return_exceptions=True)
                taken = answers.count([])
                assert taken and {type(a) for a in answers[taken:]} == {muster.QueueFull}

        asyncio.run(main())
    """)
    grown_kib = int(program.wait_for(lambda: program.stdout, "the refusals"))
    assert grown_kib < 2048  # of the 20 MB that it was offered
    head.start()
    assert program.wait() == 0, program.stderr
