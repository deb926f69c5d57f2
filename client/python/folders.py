"""Usage: folders.py PREFIX LIBDIR [PYTHON_DIR]

Prints where meson is to install the package, and the way from there to libmuster. That way is
relative, so that it holds under DESTDIR and after the prefix has been moved.
"""

import os
import site
import sys
import sysconfig


def packages_folder(prefix: str) -> str:
    """One that this Python searches, if the prefix has any, as Debian's dist-packages."""
    for folder in site.getsitepackages():
        if folder.startswith(os.path.join(prefix, "lib")):
            return folder
    return sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})


def main(prefix: str, libdir: str, chosen: str = "") -> None:
    if sys.version_info < (3, 10):
        sys.exit("the Python package needs Python 3.10 or later")
    package = os.path.join(prefix, chosen or packages_folder(prefix), "muster")
    print(package)
    print(os.path.relpath(os.path.join(prefix, libdir), package))


if __name__ == "__main__":
    main(*sys.argv[1:])
