import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import muster.*;

/** The head is killed under a call, a watch and a lease, and later started again. */
final class Failover extends Check {
    public static void main(String[] arguments) throws Exception {
        try (Client client = Muster.connect(patient());
             Client hasty = Muster.connect(new Options().reconnectTimeout(Duration.ofSeconds(1)));
             Client small = Muster.connect(patient().queueLimit(1 << 16));
             Member member = Muster.join(new Profile("a"), patient());
             Lease lease = client.place("");
             Watch watch = client.watch()) {
            nextOf(watch, "ready");
            Aside<List<Node>> call = blocked(() -> client.run(Request.waitFor("late", 1)));
            ask("kill");
            until(() -> client.stale().isPresent());

            fails(UnreachableException.class, hasty::nodes);
            fails(UnreachableException.class, () -> result(hasty.submit(Request.status())));
            fails(UnreachableException.class, () -> client.run(Request.status(), BRIEF));
            Aside<?> backup = blocked(() -> {
                client.backup(Path.of("backup"));
                return null;
            });
            backup.thread().interrupt();
            fails(InterruptedException.class, backup::get);
            equal(false, Files.exists(Path.of("backup")));

            List<CompletableFuture<List<Node>>> queued = fill(small);
            Aside<List<Node>> behind = blocked(small::nodes);
            ask("start");
            for (CompletableFuture<List<Node>> future : queued) {
                equal("a", result(future).get(0).name());
            }
            equal("a", behind.get().get(0).name());
            until(() -> hasty.stale().isEmpty());
            equal(1, hasty.nodes().size());

            member.update(new Profile().label("late", "yes"));
            equal(lease.node().id(), call.get().get(0).id());
            nextOf(watch, "head-started");
            equal("yes", nextOf(watch, "updated").node().orElseThrow().labels().get("late"));
            equal(lease.id(), client.run(Request.leases()).get(0).id());
            member.leave("preempted", "restarted");
            contains("restarted", fails(NodeDiedException.class, lease::await).getMessage());
        }
    }

    static Options patient() {
        return new Options().reconnectTimeout(Duration.ofSeconds(Long.MAX_VALUE));
    }

    /** Returns the requests that fill the queue, having seen that others take no memory. */
    static List<CompletableFuture<List<Node>>> fill(Client client) throws Exception {
        Request<List<Node>> request = Request.nodes().selector("!a" + ",!b".repeat(20));
        List<CompletableFuture<List<Node>>> queued = new ArrayList<>();
        CompletableFuture<List<Node>> last;
        while (!(last = client.submit(request)).isDone()) {
            queued.add(last);
        }
        // Cancelling one makes room for one.
        queued.remove(0).cancel(true);
        long before = 0;
        for (int i = 0; i < 25_000; i++) {
            before = i == 5_000 ? resident() : before;
            CompletableFuture<?> fits = client.submit(request);
            CompletableFuture<?> over = client.submit(request);
            fails(QueueFullException.class, () -> result(over));
            equal(true, fits.cancel(true));
        }
        long growth = resident() - before;
        if (growth > 4096) {
            throw new AssertionError("memory grew by " + growth + " KiB");
        }
        queued.add(client.submit(request));
        fails(QueueFullException.class, () -> result(client.submit(request)));
        return queued;
    }

    static long resident() throws Exception {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.split("RssAnon:")[1].split("kB")[0].trim());
    }
}
