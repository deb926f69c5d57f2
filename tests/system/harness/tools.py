"""Tools that `./dev test` installs, and that a test cannot do without."""

import os
import shutil

import pytest


def lacking(what):
    """Skips the test, or fails it where MUSTER_TEST_ALL_TOOLS says that nothing may be missing."""
    __tracebackhide__ = True
    end = pytest.fail if os.environ.get("MUSTER_TEST_ALL_TOOLS") else pytest.skip
    end(f"{what} is not installed; scripts/install-packages has the list")


def need(tool, path=None):
    """Returns where it is."""
    __tracebackhide__ = True
    return shutil.which(tool, path=path) or lacking(tool)
