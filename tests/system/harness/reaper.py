"""Ends the processes of a test run that has itself been killed.

Every process that a test starts leads a session, which its descendants stay in. The reaper is a
process that is told of each, and kills those still open when its input ends.
"""

import contextlib
import os
import signal
import subprocess
import sys


def members(sessions):
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) in sessions:
                yield pid


def kill_sessions(sessions):
    killed = set()
    # A process can fork between being listed and being killed.
    while found := set(members(sessions)) - killed:
        for pid in found:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        killed |= found


class Reaper:
    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-IS", __file__], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, bufsize=0, start_new_session=True,
        )

    def adopt(self, session):
        self._process.stdin.write(b"adopt %d\n" % session)

    def end(self, sessions):
        """Kills what is left of these sessions. Their leaders must not have been waited for."""
        kill_sessions(sessions)
        for session in sessions:
            self._process.stdin.write(b"forget %d\n" % session)

    def close(self):
        self._process.stdin.close()
        self._process.wait()


def main():
    sessions = set()
    for order, session in map(str.split, sys.stdin):
        (sessions.add if order == "adopt" else sessions.remove)(int(session))
    kill_sessions(sessions)


if __name__ == "__main__":
    main()
