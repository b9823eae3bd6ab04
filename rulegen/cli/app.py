"""The entry point of the `rulegen` command."""

import os
import signal
import sys

from rulegen.cli.startup import streamline
lazy from rulegen.cli.group import app  # Only once `streamline` has had its say on click's imports.


def main() -> None:
    streamline()
    # Being told to stop unwinds like Ctrl-C, so that no scratch file is left.
    for name in ("SIGTERM", "SIGHUP"):
        stop = getattr(signal, name, None)  # Windows has no SIGHUP, and nohup ignores it.
        if stop and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # Already reported; Python's own flush at exit must not say it again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
