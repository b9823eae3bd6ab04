"""Compiling on two cores, and the line that says why the first run waits."""

import logging
import subprocess
import sys

import pytest

import rulegen
from rulegen.learning import first_run
from rulegen.learning.search.moves import try_drafts
from rulegen.trees import jit
from rulegen.trees.grow_loop import advance


@pytest.fixture
def started(monkeypatch, examples):
    """The processes that a first run starts. The cache is full, so they soon end."""
    rulegen.learn(examples / "penguins.csv", "species")
    processes, popen = [], subprocess.Popen

    def start(*command, **settings):
        processes.append(popen(*command, **settings))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(first_run, "thread_count", lambda: 2)
    monkeypatch.setattr(first_run, "is_yet_to_be_cached", lambda kernel: True)
    first_run.compile_on_two_cores.cache_clear()
    return processes


def test_the_toy_tables_compile_what_real_ones_need(started):
    before = [list(kernel.signatures) for kernel in (try_drafts, advance)]
    first_run._search()
    first_run._bin_and_grow()
    assert [kernel.signatures for kernel in (try_drafts, advance)] == before
    assert not any(map(jit.is_yet_to_be_cached, (try_drafts, advance)))


def test_the_second_process_runs_once_and_no_module_of_the_folder(started, tmp_path, monkeypatch):
    for name in ("numba", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text("import os; os._exit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", ".", *sys.path, str(tmp_path)])
    monkeypatch.setenv("PYTHONPATH", ".")
    first_run.compile_on_two_cores()
    first_run.compile_on_two_cores()
    assert [process.returncode for process in started] == [0]


def test_an_interruption_ends_the_second_process(started):
    with pytest.raises(KeyboardInterrupt), first_run._second_process():
        raise KeyboardInterrupt
    assert started[0].returncode not in (None, 0)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (sys, "frozen", True),
        (sys, "executable", None),
        (sys, "executable", "/usr/bin/env"),
        (sys, "executable", "/no/such/python"),
        (first_run, "thread_count", lambda: 1),
        (first_run, "is_yet_to_be_cached", jit.is_yet_to_be_cached),
    ],
)
def test_learning_goes_on_with_no_second_process(
    started, examples, monkeypatch, owner, name, value
):
    monkeypatch.setattr(owner, name, value, raising=False)
    assert rulegen.learn(examples / "penguins.csv", "species").rules
    assert not started


@pytest.mark.parametrize(
    ("is_terminal", "level", "is_shown"),
    [(True, logging.WARNING, True), (True, logging.ERROR, False), (False, logging.WARNING, False)],
)
def test_a_terminal_is_told_of_the_wait_with_no_logging_set_up(
    monkeypatch, capsys, is_terminal, level, is_shown
):
    monkeypatch.setattr(jit, "log", logging.Logger("alone", level))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    jit._announce.__wrapped__()
    assert capsys.readouterr().err.startswith("Compiling") == is_shown
