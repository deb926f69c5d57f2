"""A wall clock that a test can step, for the programs that it gives it to."""

from pathlib import Path

from .tools import lacking

DAY = 24 * 60 * 60
PLACES = ["lib/*/faketime", "lib*/faketime", "local/lib/faketime"]


class WallClock:
    """Give a program `env=clock.env`. Its monotonic and boot clocks stay true."""

    def __init__(self, cluster):
        found = [path for place in PLACES
                 for path in Path("/usr").glob(f"{place}/libfaketimeMT.so.1")]
        if not found:
            lacking("libfaketime")
        self._file = cluster.new_path("clock")
        self.set(0)
        self.env = {
            "LD_PRELOAD": found[0],
            "FAKETIME_TIMESTAMP_FILE": self._file,
            "FAKETIME_NO_CACHE": 1,
            "FAKETIME_DONT_FAKE_MONOTONIC": 1,
            "NO_FAKE_STAT": 1,
            "ASAN_OPTIONS": cluster.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        }

    def set(self, offset):
        """In seconds from the true time. The file is read at every look at the clock."""
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{offset:+}\n")
        draft.replace(self._file)
