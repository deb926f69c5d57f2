"""A throw-away machine, for programs that use their default port and folders."""

import os

import pytest

from .process import NOBODY

SET_UP = """
    ip link set lo up
    mount -t tmpfs -o mode=755 tmpfs /var/lib
    [ ! -d /etc/muster ] || mount -t tmpfs -o mode=755 tmpfs /etc/muster
    command -v muster >/dev/null || { echo "the programs are under /var/lib" >&2; exit 1; }
    echo ready
    exec sleep infinity
"""


class Machine:
    """Network and mount namespaces with only loopback, and an empty /var/lib and /etc/muster.

    `root` and `user` are options for Cluster.spawn() and the like, to run there as either. The test
    is skipped where namespaces are not to be had.
    """

    def __init__(self, cluster):
        real_root = os.geteuid() == 0
        own_user = [] if real_root else ["--map-root-user"]
        holder = cluster.spawn("unshare", "--mount", "--net", *own_user, "sh", "-ec", SET_UP)
        holder.wait_for(lambda: holder.stdout or not holder.running, "its namespaces")
        if not holder.stdout:
            pytest.skip(f"cannot make private namespaces: {holder.stderr.strip()}")

        enter = ["nsenter", f"--target={holder.pid}", "--mount", "--net", "--wd"]
        if real_root:
            demote = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        else:
            enter += ["--user", "--preserve-credentials"]
            demote = ["unshare", f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
        self.home = cluster.make_folder(cluster.new_path("home"), NOBODY if real_root else None)
        self.root = {"prefix": enter}
        self.user = {"prefix": enter + demote, "env": {"HOME": self.home, "XDG_STATE_HOME": None}}
