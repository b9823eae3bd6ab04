"""Writing a file so that it is either complete or left as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rulegen.errors import RulegenError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[str]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        yield os.fspath(path)  # A device or a pipe is written to, never replaced.
        return
    final = os.path.realpath(path)
    folder, name = os.path.split(final)
    scratch = os.path.join(folder, f".{os.urandom(6).hex()}.{name[-100:]}")
    try:
        # The scratch file is never more readable than the file that it replaces.
        mode = os.stat(final).st_mode & 0o777 if os.path.exists(final) else None
        os.close(os.open(scratch, os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600))
        yield scratch
        if mode is not None:
            os.chmod(scratch, mode)
        os.replace(scratch, final)
    except OSError as error:
        raise RulegenError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            os.unlink(scratch)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text atomically, with the same bytes on every platform."""
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="") as file:
        file.write(text)
