"""A service's threads may read rule files at once, and leave its process as it was."""

import gc
import logging
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import pytest

import rulegen
from rulegen.formats import grammar, hand_edits
from rulegen.formats.dsl.syntax import GRAMMAR
from rulegen.formats.parsing import ParseError, Source

LINES = "".join(f'IF x > {n} THEN "a"\n' for n in range(40, 0, -1))
RULES = rulegen.parse(f'PREDICT y INPUT x NUMBER\n{LINES}ELSE "b"')


@pytest.fixture
def quick_turns():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("suffix", ["py", "sql", "xlsx"])
def test_loading_at_once_changes_no_setting(tmp_path, quick_turns, suffix):
    def settings():
        return sys.getrecursionlimit(), list(warnings.filters), gc.isenabled()

    rulegen.save(RULES, path := tmp_path / f"rules.{suffix}")
    alone, before = rulegen.load(path), settings()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rulegen.load, [path] * 16)) == [alone] * 16
    assert settings() == before


def test_a_grammar_that_two_threads_build_is_one(monkeypatch):
    fresh, lark, began, resume = replace(GRAMMAR), grammar.Lark, Event(), Event()

    def slow_at_first(*text, **settings):
        if not began.is_set():
            began.set()
            resume.wait(60)
        return lark(*text, **settings)

    def refusal(parser):
        with pytest.raises(ParseError) as caught:
            parser.parse(Source("PREDICT y INPUT x NUMBER IF x > 1 THEN"), [])
        return str(caught.value)

    due = refusal(GRAMMAR)
    monkeypatch.setattr(grammar, "cache_folder", lambda: None)
    monkeypatch.setattr(grammar, "Lark", slow_at_first)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(lambda: fresh._lark)
        began.wait(60)
        early = refusal(fresh)
        resume.set()
        slow.result()
    assert early == refusal(fresh) == due


def test_saving_hides_no_warning_of_another_thread(tmp_path, monkeypatch, caplog):
    log = logging.getLogger("rulegen")

    def parse(*arguments):
        log.warning("of the old file")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(log.warning, "of a request")
        return rulegen.parse(*arguments)

    rulegen.save(RULES, path := tmp_path / "a.rules")
    monkeypatch.setattr(hand_edits, "parse", parse)
    rulegen.save(replace(RULES, rules=RULES.rules[1:]), path)
    assert caplog.messages == ["of a request"]
