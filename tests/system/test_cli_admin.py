"""backup and rotate."""

import os
import shutil
import stat

import pytest

from harness import wait_until


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_backup_is_private_and_restores(cluster, head):
    cluster.start_agent("a").cli("leave", "--reason=idle")
    deaths = cluster.json("deaths")
    copy = cluster.write("copy", "an older one")
    assert cluster.json("backup", copy) == {"path": str(copy), "bytes": copy.stat().st_size}
    assert mode(copy) == 0o600
    assert cluster.cli("backup", "copy").stdout.startswith("Wrote copy (")

    head.stop()
    restored = cluster.start_head("--restore", copy)
    assert cluster.json("deaths", "--head", restored.address) == deaths


def test_a_failed_backup_keeps_the_older_one(cluster, head):
    copy = cluster.write("backups/copy", "an older one")
    head.stop()
    cluster.cli("backup", copy, "--reconnect-timeout=300ms", status=4)
    assert list(copy.parent.iterdir()) == [copy] and copy.read_text() == "an older one"


def test_an_interrupted_backup_leaves_nothing_behind(cluster, head):
    folder = cluster.make_folder("backups")
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    head.stop()
    command = cluster.spawn_cli("backup", folder / "copy", "--reconnect-timeout=never")
    command.wait_for_log(head.address)
    command.stop()
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("role", ["agent", "viewer", "user"])
@pytest.mark.parametrize("words", [["backup", "copy"], ["rotate", "viewer"]], ids=lambda w: w[0])
def test_only_an_admin_may(cluster, head, role, words):
    error = cluster.json(*words, role=role, status=1)["error"]
    assert error["code"] == "refused" and "admin" in error["message"]
    assert not (cluster.folder / "copy").exists()


def test_rotate_ends_the_old_secret_and_never_prints_the_new(cluster, head):
    old = shutil.copy(head.join_file("viewer"), cluster.folder / "old")
    new = cluster.folder / "new"
    command = cluster.cli("rotate", "viewer", "--output", new)
    assert head.join("viewer")["secret"] not in command.stdout + command.stderr
    assert "no longer works" in command.stdout and str(new) in command.stdout
    assert new.read_text() == head.join_file("viewer").read_text() and mode(new) == 0o600

    cluster.cli("nodes", "--join", new)
    assert cluster.json("nodes", "--join", old, status=1)["error"]["code"] == "refused"


def test_the_old_secret_works_for_the_grace(cluster, head):
    old = shutil.copy(head.join_file("user"), cluster.folder / "old")
    assert cluster.json("rotate", "user", "--grace=1h") == {
        "role": "user", "path": str(head.join_file("user")), "grace_seconds": 3600,
    }
    cluster.cli("nodes", "--join", old)

    newer = shutil.copy(head.join_file("user"), cluster.folder / "newer")
    assert "another 1s" in cluster.cli("rotate", "user", "--grace=1s").stdout
    wait_until(lambda: cluster.cli("nodes", "--join", newer, status=None).status == 1)


def test_a_bad_output_path_is_found_before_the_secret_changes(cluster, head):
    before = head.join("user")
    link = cluster.folder / "link"
    link.symlink_to(cluster.write("target", ""))
    assert "absent/new" in cluster.cli("rotate", "user", "--output=absent/new", status=1).stderr
    assert "symbolic link" in cluster.cli("rotate", "user", "--output", link, status=2).stderr
    assert head.join("user") == before
