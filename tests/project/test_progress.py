"""The progress bar: on a terminal, for long work, unless quiet."""

import io
import logging
import threading

import pytest

from rulegen import progress as module
from rulegen.progress import above_bars, progress


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self.shows_three = threading.Event()

    def write(self, text):
        if "3/4" in text:
            self.shows_three.set()
        return super().write(text)


def screen_for(monkeypatch, caplog, is_terminal, level, seconds_unseen):
    screen = Screen(is_terminal)
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(module, "_SECONDS_UNSEEN", seconds_unseen)
    caplog.set_level(level, "rulegen")
    return screen


def test_a_terminal_shows_a_bar_under_its_messages_and_wipes_it(monkeypatch, caplog):
    screen = screen_for(monkeypatch, caplog, True, logging.INFO, 0)
    with progress("Working", "folds", 4) as bar:
        bar.done = 3
        assert screen.shows_three.wait(60)
        with above_bars():
            screen.write("a note\n")
    text = screen.getvalue()
    assert "Working:  75%" in text
    assert "\ra note\n" in text
    assert text.endswith(" \r")


@pytest.mark.parametrize(("is_terminal", "level"), [(False, logging.INFO), (True, logging.WARNING)])
def test_a_pipe_or_a_quiet_run_gets_nothing(monkeypatch, caplog, is_terminal, level):
    screen = screen_for(monkeypatch, caplog, is_terminal, level, 0)
    monkeypatch.setattr(module, "Thread", None)
    with progress("Working", "folds", 4) as bar:
        bar.done = 3
    assert not screen.getvalue()


def test_short_work_gets_nothing(monkeypatch, caplog):
    screen = screen_for(monkeypatch, caplog, True, logging.INFO, 3600)
    with progress("Working"):
        pass
    assert not screen.getvalue()
