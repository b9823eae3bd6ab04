"""Running NumPy and Arrow work, which releases the interpreter's lock, on every core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_ROWS_WORTH_THREADS = 100_000
_MOST_THREADS = 8


def thread_count() -> int:
    """The cores that this process may use, or fewer if NUMBA_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, min(cores or 1, int(wanted) if wanted.isdecimal() else _MOST_THREADS))


def map_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], rows: int
) -> list[Result]:
    """`work` on each item, in order; in threads if the table's `rows` repay starting them."""
    if rows < _ROWS_WORTH_THREADS:
        return [work(item) for item in items]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of them None, each made while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
