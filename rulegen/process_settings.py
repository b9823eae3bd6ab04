"""Changing a setting of the whole process for a while, when other threads may do the same."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from threading import Lock


class SharedSetting:
    """A change that the first thread to enter makes, and the last to leave undoes.

    If each restored what it had found, one of them would put another's change back for good.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change, self._undo, self._lock, self._users = change, ExitStack(), Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


WARNINGS_IGNORED = SharedSetting(lambda: warnings.catch_warnings(action="ignore"))
