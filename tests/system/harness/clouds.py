"""Stand-ins for the clouds' metadata services, on loopback. They refuse what the real ones do."""

import contextlib
import json
import secrets
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .waiting import wait_until


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def reply(self, status, body="", **headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response_only(status)
        for name, value in {**self.server.cloud.date(), **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.server.cloud.serve(self)

    do_PUT = do_GET


class Cloud:
    """Give an agent `flags`, and never --cloud alone, which would reach for the real service.

    `fault`, if set, is called with each exchange in place of the proper answer. `skew` is how many
    seconds the service's clock is ahead of ours, and None sends no Date header.
    """

    def __init__(self):
        self.fault = None
        self.skew = 0
        self.notice_at = None
        self.paths = []
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Exchange)
        self._server.cloud = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.flags = ["--cloud", self.name, "--cloud-endpoint", self.url]
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def now(self):
        return time.time() + (self.skew or 0)

    def date(self):
        return {} if self.skew is None else {"Date": formatdate(self.now(), usegmt=True)}

    def preempt(self, seconds=600):
        self.notice_at = self.now() + seconds

    def withdraw(self):
        self.notice_at = None

    def serve(self, exchange):
        fault = self.fault
        self.paths.append(exchange.path)
        if fault:
            fault(exchange)
        else:
            exchange.reply(*self.answer(exchange.command, exchange.path, exchange.headers))

    def wait_for_requests(self, count):
        """Until that many more have come."""
        goal = len(self.paths) + count
        wait_until(lambda: len(self.paths) >= goal, f"{count} requests")


class Aws(Cloud):
    name = "aws"
    labels = {"zone": "eu-west-1b", "region": "eu-west-1", "instance-type": "p5.48xlarge"}

    def __init__(self):
        self.tokens = set()
        self.data = {
            "placement/availability-zone": "eu-west-1b",
            "placement/region": "eu-west-1",
            "instance-type": "p5.48xlarge",
            "instance-life-cycle": "spot",
        }
        super().__init__()

    def answer(self, method, path, headers):
        if path == "/latest/api/token":
            seconds = int(headers.get("X-aws-ec2-metadata-token-ttl-seconds", 0))
            if method != "PUT" or not 0 < seconds <= 21600:
                return 400, ""
            token = secrets.token_urlsafe() + "=="
            self.tokens.add(token)
            return 200, token
        if method != "GET" or headers["X-aws-ec2-metadata-token"] not in self.tokens:
            return 401, ""
        data, at = dict(self.data), self.notice_at
        if at:
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
            data["spot/instance-action"] = {"action": "terminate", "time": when}
        return look_up(data, "/latest/meta-data/", path)


class Gcp(Cloud):
    name = "gcp"
    labels = {"zone": "us-central1-a", "region": "us-central1", "instance-type": "a3-highgpu-8g"}

    def answer(self, method, path, headers):
        if method != "GET" or headers["Metadata-Flavor"] != "Google":
            return 403, ""
        data = {
            "zone": "projects/123/zones/us-central1-a",
            "machine-type": "projects/123/machineTypes/a3-highgpu-8g",
            "scheduling/preemptible": "TRUE",
            "preempted": "TRUE" if self.notice_at else "FALSE",
        }
        return look_up(data, "/computeMetadata/v1/instance/", path)


class Azure(Cloud):
    name = "azure"
    labels = {"zone": "eastus-2", "region": "eastus", "instance-type": "Standard_D2s_v3"}

    def __init__(self):
        self.events = []
        self.compute = {"name": "pool_1", "location": "eastus", "zone": "2",
                        "vmSize": "Standard_D2s_v3", "priority": "Spot"}
        super().__init__()

    def event(self, type, machine, at):
        """With no time, it has started."""
        return {"EventType": type, "Resources": [machine],
                "EventStatus": "Scheduled" if at else "Started",
                "NotBefore": formatdate(at, usegmt=True) if at else ""}

    def answer(self, method, path, headers):
        if method != "GET" or headers["Metadata"] != "true":
            return 400, ""
        at = self.notice_at
        events = self.events + ([self.event("Preempt", "pool_1", at)] if at else [])
        data = {
            "instance/compute?api-version=2021-02-01": self.compute,
            "scheduledevents?api-version=2020-07-01": {"DocumentIncarnation": 1, "Events": events},
        }
        return look_up(data, "/metadata/", path)


def look_up(data, prefix, path):
    found = {prefix + key: value for key, value in data.items()}.get(path)
    return (404, "not found") if found is None else (200, found)
