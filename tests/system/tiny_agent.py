"""An agent that knows only what docs/protocol.md says. It prints what it hears, as JSON lines.

Usage: tiny_agent.py JOIN_FILE STATE_FILE NAME
SIGTERM says goodbye. To stay short, it keeps one connection at a time.
"""

import contextlib
import json
import random
import secrets
import signal
import socket
import ssl
import sys
import time
from pathlib import Path

import msgpack
import yaml

WATCH = 1
FAREWELL = {"reason": "preempted", "chosen": True, "message": "spot notice"}


def now():
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * 1000)


def tell(type, **fields):
    print(json.dumps({"type": type, **fields}), flush=True)


class Connection:
    def __init__(self, join):
        host, _, port = random.choice(join["head"].split(",")).rpartition(":")
        self.input = b""
        self.socket = socket.create_connection((host.strip("[]"), int(port)), timeout=10)
        if "certificate" in join:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.load_verify_locations(cadata=join["certificate"])
            self.socket = tls.wrap_socket(self.socket, server_hostname="muster-head")
        self.socket.settimeout(0.05)
        self.send("hello", protocol=1, cluster=join["cluster"], secret=join["secret"])

    def send(self, type, **fields):
        data = msgpack.packb([type, fields])
        self.socket.sendall(len(data).to_bytes(4, "big") + data)

    def receive(self):
        """The messages that arrive within a moment."""
        with contextlib.suppress(socket.timeout):
            data = self.socket.recv(65536)
            if not data:
                raise ConnectionError("closed")
            self.input += data
        while len(self.input) >= (end := 4 + int.from_bytes(self.input[:4], "big")):
            frame, self.input = self.input[4:end], self.input[end:]
            yield msgpack.unpackb(frame)


class Agent:
    def __init__(self, join_file, state_file, name):
        self.join_file, self.state_file, self.name = Path(join_file), Path(state_file), name
        self.process = secrets.token_hex(16)
        self.boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self.dial = 0
        self.heartbeat = 1000
        self.cursor = None
        self.leaving = False
        self.contact = self.turn = now()
        self.paused = self.pause_end = 0
        self.restarted = self.state_file.exists()
        self.life = json.loads(self.state_file.read_text()) if self.restarted else self.new_life()

    def new_life(self):
        life = {"id": secrets.token_hex(16), "secret": secrets.token_hex(16)}
        self.state_file.write_text(json.dumps(life))
        self.restarted = False
        return life

    def look_at_clock(self):
        last, self.turn = self.turn, now()
        if self.turn - last > self.heartbeat:
            self.paused += self.turn - last
            self.pause_end = self.turn

    def note_contact(self, sent_at):
        self.contact = sent_at
        if sent_at >= self.pause_end:
            self.paused = 0

    def speak(self):
        self.look_at_clock()
        self.speak_at, self.spoke_at, self.said_goodbye = None, now(), self.leaving
        silent = now() - self.contact
        account = {"silent": silent, "paused": self.paused, "restarted": self.restarted}
        fields = {**self.life, "process": self.process, "boot": self.boot, "dial": self.dial}
        if self.leaving:
            self.head.send("goodbye", **fields, account={**account, "goodbye": FAREWELL})
        else:
            profile = {"name": self.name, "labels": {"in": "python"}, "resources": {"cpu": 1500}}
            self.head.send("claim", **fields, account=account, profile=profile)

    def hear_ruling(self, type, ruling):
        tell(type, **ruling)
        self.held = type == "accepted"
        if type == "accepted":
            self.restarted = False
            self.note_contact(self.spoke_at)
        elif type == "refused" and not ruling.get("foreign"):
            self.speak_at = now() + self.heartbeat
        elif self.said_goodbye:
            self.state_file.unlink()
            sys.exit()
        else:
            self.life = self.new_life()
            self.speak()

    def hear_page(self, page):
        for event in page.get("events", []):
            tell(**{"node": None, **event})
        if page.get("ready"):
            tell("ready")
        if "epoch" in page:
            self.cursor = f"{page['epoch']}-{page.get('seq', 0)}"
        self.head.send("more", id=WATCH, pages=1)

    def hear(self, type, fields):
        if type == "welcome":
            self.dial += 1
            self.heartbeat = fields["heartbeat"]
            self.beat_at = now()
            self.speak()
            self.head.send("request", id=WATCH, op="watch", cursor=self.cursor)
        elif type == "ack" and self.held:
            self.note_contact(fields.get("at", 0))
        elif type in ("accepted", "refused", "ended") and fields["id"] == self.life["id"]:
            self.hear_ruling(type, fields)
        elif type == "page":
            self.hear_page(fields)
        elif type == "error":
            raise ConnectionError(fields["message"])

    def converse(self):
        self.held = self.said_goodbye = False
        self.beat_at = self.speak_at = None
        heard = now()
        while now() - heard < (2 * self.heartbeat if self.beat_at else 10000):
            self.look_at_clock()
            if self.beat_at and now() >= self.beat_at:
                self.beat_at = now() + self.heartbeat
                self.head.send("beat", at=now())
            if self.held and self.leaving and not self.said_goodbye:
                self.speak()
            if self.speak_at and now() >= self.speak_at:
                self.speak()
            for type, fields in self.head.receive():
                heard = now()
                self.hear(type, fields)

    def run(self):
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "leaving", True))
        while not self.leaving:
            try:
                self.head = Connection(yaml.load(self.join_file.read_text(), yaml.BaseLoader))
                with self.head.socket:
                    self.converse()
            except OSError as error:
                tell("away", message=str(error))
            self.look_at_clock()
            time.sleep(random.uniform(0.3, 0.6) * self.heartbeat / 1000)
        sys.exit("the goodbye was not acknowledged")


if __name__ == "__main__":
    Agent(*sys.argv[1:]).run()
