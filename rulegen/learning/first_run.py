"""Compiling the list search on two cores, the first time that it is used.

Numba compiles one function at a time in a process. So a second process puts the kernels that bin
and grow into the cache on disk, while this one compiles those that search. Each does so by running
them on a toy table. If the second fails, its kernels are compiled here when they are called.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numba
import numpy as np

from rulegen.data.parallel import thread_count
from rulegen.data.table import Column, Examples, Table, Target
from rulegen.learning.objective import Aim
from rulegen.learning.search.arrays import Budget
from rulegen.learning.search.candidates import grow_candidates
from rulegen.learning.search.constants import LIGHT_JITTER
from rulegen.learning.search.local_search import LocalSearch
from rulegen.learning.search.moves import try_drafts
from rulegen.learning.search.problem import Problem, make_problem
from rulegen.learning.search.relevance import relevance
from rulegen.learning.validation import Split
from rulegen.model import Input, Kind, Task
from rulegen.trees.binning import bin_table
from rulegen.trees.grow_loop import advance
from rulegen.trees.grower import Growth
from rulegen.trees.jit import is_yet_to_be_cached

_ROWS = np.arange(32, dtype=np.int32)
_MOST_SECONDS_BEHIND = 30  # The halves take about as long, so by then the other has hung.
# The path is set once Python has started, or it would run a sitecustomize.py beside a script.
_START = (
    "import runpy, sys; sys.path[:] = sys.argv[1:]; "
    f"runpy.run_module({__name__!r}, run_name='__main__')"
)


@cache
def compile_on_two_cores() -> None:
    """Does nothing unless both halves are still to be compiled, and can be."""
    # In a frozen or embedded Python the executable is the host program, which must not run twice.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    can_start = is_python and not hasattr(sys, "frozen") and thread_count() > 1
    if can_start and all(map(is_yet_to_be_cached, (try_drafts, advance))):
        with _second_process():
            _search()


@contextmanager
def _second_process() -> Iterator[None]:
    """Run this file during the block, then wait for it. Unlike multiprocessing, it runs no more."""
    # A notebook's path has "" for the current folder, whose files this process has never run.
    folders = filter(os.path.isabs, map(str, sys.path))
    settings = {"PYTHONPATH": "", "NUMBA_CACHE_DIR": numba.config.CACHE_DIR}
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *folders],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        yield
        return
    try:
        yield
        with suppress(subprocess.TimeoutExpired):
            process.wait(_MOST_SECONDS_BEHIND)
    finally:
        process.kill()
        process.wait()


def _search() -> None:
    problem = _toy(Column(Input("x", Kind.CATEGORY), _ROWS % 2, ("a", "b")))
    split, budget = Split(_ROWS >= 0, _ROWS < 0), Budget(np.inf, 1, 1, 1, 1)
    LocalSearch(problem, split, budget, Growth(), n_trees=1, restarts=False, seed=0).start()


def _bin_and_grow() -> None:
    problem = _toy(Column(Input("x", Kind.NUMBER), _ROWS / 2, ordered=True))
    grown = grow_candidates(problem, _ROWS.astype(np.intp), Growth(), seed=0)
    relevance(problem.binned, problem.goal.classes, grown.tree, grown.paths.rows)


def _toy(column: Column) -> Problem:
    table = Table({column.name: column}, len(_ROWS))
    examples = Examples(table, Target("y", Task.CLASSIFICATION, _ROWS % 2, ("no", "yes")))
    return make_problem(examples, bin_table(table), Aim(1 - np.eye(2)), LIGHT_JITTER, [])


if __name__ == "__main__":
    gc.disable()  # Compiling makes millions of objects, and little garbage.
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would import it for nothing.
    _bin_and_grow()
    os._exit(0)  # The first process is waiting, and freeing those objects takes a while.
