"""The Python package as it is installed, in the test's own process or in another."""

import importlib
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(scope="session")
def packages(programs):
    """The folder that holds the package."""
    found = list(programs.parent.glob("lib*/**/muster/py.typed"))
    if not found:
        pytest.skip("built without the Python package")
    return found[0].parents[1]


@pytest.fixture(scope="session")
def muster(packages):
    sys.path.insert(0, str(packages))
    try:
        return importlib.import_module("muster")
    finally:
        sys.path.remove(str(packages))


@pytest.fixture
def admin(head):
    """The options with which to connect or join."""
    return {"join": head.join_file("admin")}


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor(8)
    yield pool
    pool.shutdown(wait=False)


@pytest.fixture
def client(muster, admin):
    with muster.connect(**admin) as client:
        yield client


@pytest.fixture
def script(cluster, packages):
    """Starts a program that has imported the package."""
    def start(source, **options):
        env = {"PYTHONPATH": packages, "MUSTER_JOIN": cluster.head.join_file("admin")}
        source = "import muster, os, sys, time\n" + textwrap.dedent(source)
        return cluster.spawn(sys.executable, "-u", "-X", "dev", "-c", source, env=env, **options)

    return start
