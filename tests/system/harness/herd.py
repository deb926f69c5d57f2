"""Many living nodes that cost a socket each, and no process."""

import contextlib
import resource
import threading

from .lives import new_life

# With these no node needs to beat for as long as a test takes.
UNHURRIED = {"heartbeat": 600, "timeout": 3000}


def allow_many_sockets():
    """Returns how many descriptors this process may then have."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


class Herd:
    """Without a `heartbeat` its nodes never beat; give the head UNHURRIED."""

    def __init__(self, head, heartbeat=None):
        self._head = head
        self._join = head.join("agent")
        self._claims = {}
        self._nodes = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._beat, args=[heartbeat])
        self._thread.start()
        head.cluster.closing(self)

    def close(self):
        self._closed.set()
        self._thread.join()

    def _beat(self, heartbeat):
        while not self._closed.wait(heartbeat):
            with self._lock:
                # All beats go first, so that one late answer silences nobody else.
                for peer, _ in self._nodes.values():
                    with contextlib.suppress(OSError):  # the head has gone, or the test is over
                        peer.send("beat", at=1)
                for peer, _ in self._nodes.values():
                    with contextlib.suppress(AssertionError, OSError):
                        peer.expect("ack")

    def add(self, name, labels=None, resources=None, address=None):
        thousandths = {key: 1000 * amount for key, amount in (resources or {}).items()}
        profile = {"name": name, "address": address, "labels": labels, "resources": thousandths}
        self._claims[name] = {**new_life(), "dial": 1}, profile
        self.dial(name)

    def dial(self, name):
        """Claims its life on a new connection, as it must after a restart of the head."""
        peer, (life, profile) = self._head.connect(), self._claims[name]
        peer.hello(self._join)
        peer.send("claim", **life, profile=profile)
        peer.expect("accepted")
        with self._lock:
            self._nodes[name] = peer, life

    def report(self, name, message="", source="check", **statuses):
        """Makes these its own conditions, as in gpu="failing"."""
        life, profile = self._claims[name]
        profile["conditions"] = [
            {"name": key, "status": status, "source": source, "message": message, "stamp": 1}
            for key, status in statuses.items()]
        with self._lock:
            peer, _ = self._nodes[name]
            peer.send("claim", **life, profile=profile)
            peer.expect("accepted")

    def silence(self, name):
        """It beats no more, and its connection stays open. Returns that and its life."""
        with self._lock:
            return self._nodes.pop(name)

    def disconnect(self, name):
        """It is suspect at once."""
        self.silence(name)[0].close()

    def reboot(self, name, **postmortem):
        """Once it is silent, it claims its life from another boot, and tells what ended the last.

        Its death has that `cause`, `message` and `excerpt`, once the head's timeout has passed.
        """
        peer, (life, profile) = self._head.connect("agent"), self._claims[name]
        other = {key: new_life()[key] for key in ("boot", "process")}
        peer.send("claim", **{**life, **other}, profile=profile,
                  account={"restarted": True, "postmortem": {"boot": life["boot"], **postmortem}})
        assert peer.receive()[0] in ("refused", "ended")

    def end(self, name, reason, message=""):
        peer, life = self.silence(name)
        goodbye = {"reason": reason, "message": message, "chosen": True}
        peer.send("goodbye", **life, account={"goodbye": goodbye})
        peer.expect("ended")
        peer.close()
