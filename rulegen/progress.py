"""A progress bar for long work: on a terminal, when the `rulegen` logger tells of progress."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from threading import Event, Thread
from time import time

lazy from tqdm import tqdm

_SECONDS_UNSEEN = 1.0  # Shorter work gets no bar, and never imports tqdm.
_SECONDS_BETWEEN_DRAWS = 0.2

_drawn: set[int] = set()


@dataclass
class Progress:
    """The work sets these as it goes. With no `total` there is a count, and no bar to fill."""

    done: int = 0
    total: int | None = None


@contextmanager
def progress(label: str, unit: str = "", total: int | None = None) -> Iterator[Progress]:
    """Show the block's progress on stderr, and wipe it at the end. With no `unit`, only its time.

    A thread draws it, so that the clock runs on through one long step.
    """
    state, ended = Progress(total=total), Event()
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not is_terminal or not logging.getLogger("rulegen").isEnabledFor(logging.INFO):
        yield state
        return
    drawer = Thread(target=_draw, args=(label, unit, state, ended), daemon=True)
    drawer.start()
    try:
        yield state
    finally:
        ended.set()
        drawer.join()


def above_bars() -> AbstractContextManager[object]:
    """A block that may write whole lines to stderr."""
    return tqdm.external_write_mode(sys.stderr) if _drawn else nullcontext()


def _draw(label: str, unit: str, state: Progress, ended: Event) -> None:
    began = time()
    if ended.wait(_SECONDS_UNSEEN):
        return
    count = "{percentage:3.0f}%|{bar}| {n:,}/{total:,}" if state.total else "{n:,}"
    layout = f"{{desc}}: {count} {unit} [{{elapsed}}]" if unit else "{desc} [{elapsed}]"
    _drawn.add(id(state))
    with tqdm(
        desc=label, initial=state.done, total=state.total, bar_format=layout, leave=False
    ) as bar:
        bar.start_t = began
        while not ended.wait(_SECONDS_BETWEEN_DRAWS):
            bar.n, bar.total = state.done, state.total
            bar.refresh()
    _drawn.discard(id(state))
