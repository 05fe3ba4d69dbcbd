"""The `gdssim` command."""

import shutil
import signal
import sys

from . import _core


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.main(sys.argv)


if __name__ == "__main__":
    # This file cannot be started by itself, which a Slurm script would try.
    sys.argv[0] = shutil.which("gdssim") or "gdssim"
    sys.exit(main())
