"""Seconds and peak memory, of a call or of a whole process, and Markdown tables of them.

Memory is read from /proc, so these benchmarks need Linux.
"""

import ctypes
import gc
import json
import multiprocessing
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from rulegen.data.parallel import thread_count

RULEGEN = Path(sys.executable).with_name("rulegen")
# A child's peak starts at its parent's size, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
"""


@dataclass(frozen=True)
class Cost:
    """`megabytes` is a process's peak, or for a call what it added to the process at its peak."""

    seconds: float
    megabytes: float | None = None
    result: Any = None


def megabytes(field, file="/proc/self/status"):
    return int(Path(file).read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def call(work):
    """The cost of one call. Freed memory is first given back, so that its reuse counts."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    result = work()
    return Cost(time.perf_counter() - start, megabytes("VmHWM") - before, result)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def calls(works, repeats):
    """The least cost of each call. They take turns, so that a busy moment is shared."""
    first = [call(work) for work in works]
    again = [[seconds(work) for work in works] for _ in range(repeats - 1)]
    return [
        Cost(min([cost.seconds, *(turn[at] for turn in again)]), cost.megabytes, cost.result)
        for at, cost in enumerate(first)
    ]


def call_within(most_seconds, prepare):
    """Time the call that `prepare` returns, in a process that is stopped at the limit.

    The result is whether it finished.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_report_on, args=(prepare, theirs))
    child.start()
    theirs.close()
    try:
        ours.recv()
        start = time.perf_counter()
        has_finished = ours.poll(most_seconds) and ours.recv()
        return Cost(time.perf_counter() - start, result=has_finished)
    finally:
        child.kill()
        child.join()


def _report_on(prepare, pipe):
    work = prepare()
    pipe.send(False)
    work()
    pipe.send(True)


def process(command, python=sys.executable, **popen):
    launch = [python, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, **popen)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    elapsed, kibibytes = json.loads(done.stdout)
    return Cost(elapsed, kibibytes * 1024 / 1e6)


def processes(commands, repeats):
    """The least cost of each command, taking turns."""
    turns = [[process(command) for command in commands] for _ in range(repeats)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*turns, strict=True)]


def duration(elapsed):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if elapsed >= size or unit == "µs":
            return f"{elapsed / size:.3g} {unit}"


def print_heading(*titles):
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    memory = megabytes("MemTotal", "/proc/meminfo") / 1000
    machine = model.strip("\t: ") or platform.machine()
    print(f"{machine}, {thread_count()} cores, {memory:.0f} GB, Python {sys.version.split()[0]}\n")
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
