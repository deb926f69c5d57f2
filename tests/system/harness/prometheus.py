"""Debian's Prometheus on loopback, its text format, and Muster's alert rules."""

import json
import urllib.parse
import urllib.request

import yaml

from .tools import need
from .waiting import PATIENCE


def need_prometheus():
    need("prometheus")
    need("promtool")


def rules_path(cluster):
    return cluster.programs.parent / "share/muster/alerts.yaml"


def alert_rules(cluster):
    groups = yaml.safe_load(rules_path(cluster).read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


def samples(text):
    """The value of each series, which is named as the text has it: name{label="value"}."""
    lines = [line.rpartition(" ") for line in text.splitlines() if line and line[0] != "#"]
    return {series: float(value) for series, _, value in lines}


class Prometheus:
    def __init__(self, cluster, config):
        need_prometheus()
        self.address = f"127.0.0.1:{cluster.reserve_port()}"
        self.process = cluster.spawn(
            "prometheus", "--config.file", cluster.write("prometheus.yml", yaml.dump(config)),
            "--web.listen-address", self.address, "--storage.tsdb.path", cluster.new_path("tsdb"))
        self.process.wait_for_log("Server is ready")

    def ask(self, route, **parameters):
        url = f"http://{self.address}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                url, timeout=PATIENCE) as answer:
            return json.load(answer)["data"]

    def series(self, query):
        """The labels of each series that the query gives now."""
        return [result["metric"] for result in self.ask("query", query=query)["result"]]
