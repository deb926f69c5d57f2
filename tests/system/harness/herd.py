"""Many living nodes that cost a socket each, and no process."""

import contextlib
import threading

from .lives import new_life

# With these no node needs to beat for as long as a test takes.
UNHURRIED = {"heartbeat": 600, "timeout": 3000}


class Herd:
    """Without a `heartbeat` its nodes never beat; give the head UNHURRIED."""

    def __init__(self, head, heartbeat=None):
        self._head = head
        self._join = head.join("agent")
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
            with self._lock, contextlib.suppress(AssertionError):  # the head has gone
                for peer, _ in self._nodes.values():
                    peer.send("beat", at=1)
                    peer.expect("ack")

    def add(self, name, labels=None, resources=None, address=None):
        peer, life = self._head.connect(), {**new_life(), "dial": 1}
        peer.hello(self._join)
        thousandths = {key: 1000 * amount for key, amount in (resources or {}).items()}
        profile = {"name": name, "address": address, "labels": labels, "resources": thousandths}
        peer.send("claim", **life, profile=profile)
        peer.expect("accepted")
        with self._lock:
            self._nodes[name] = peer, life

    def silence(self, name):
        """It beats no more, and its connection stays open. Returns that and its life."""
        with self._lock:
            return self._nodes.pop(name)

    def disconnect(self, name):
        """It is suspect at once."""
        self.silence(name)[0].close()

    def end(self, name, reason, message=""):
        peer, life = self.silence(name)
        goodbye = {"reason": reason, "message": message, "chosen": True}
        peer.send("goodbye", **life, account={"goodbye": goodbye})
        peer.expect("ended")
        peer.close()
