"""`rulegen consult`."""

import sys
from textwrap import indent
from typing import Any

import click

from rulegen.cli import common
from rulegen.errors import DataError
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.analysis.consult import Consultation, consult
lazy from rulegen.formats import load

_HELP = 'Type a value, or: unknown, why, how, back, quit. Text in "quotes" is taken as it stands.'


@common.command()
@click.argument("file")
@common.value_option
@common.json_option
@common.option_group(SqlReadOptions)
def command(file: str, entries: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Reach an outcome by answering only the questions that still matter, cheapest first.

    Answer with a value, or with unknown, why, how, back or quit. The questions go to stderr, and
    the conclusion, with how it was reached, to stdout.

    \b
    Example:
      rulegen consult loans.rules --set housing=rent
    """
    rule_base = load(file, **common.sql_options(options, file))
    dialogue = consult(rule_base, common.entered_values(entries, list(rule_base.inputs_by_name)))
    if dialogue.question is not None:
        _say(_HELP)
        while dialogue.question is not None:
            _take_turn(dialogue)
        _say("")
    common.show(dialogue.conclusion, as_json)


def _say(text: str) -> None:
    click.echo(text, err=True)


def _take_turn(dialogue: Consultation) -> None:
    click.echo(f"{dialogue.prompt}: ", err=True, nl=False)
    line = sys.stdin.readline()
    text = line.strip()
    if not line or not sys.stdin.isatty():
        _say(text)  # No terminal has echoed the line.
    if not line or text.lower() == "quit":
        raise DataError("the consultation ended before its conclusion")
    try:
        _obey(dialogue, text)
    except DataError as error:
        _say(f"  {error}")


def _obey(dialogue: Consultation, text: str) -> None:
    word = text.lower()
    if word in ("", "?", "help"):
        _say(f"  {_HELP}")
    elif word in ("why", "how"):
        _say(indent(dialogue.why() if word == "why" else dialogue.how(), "  "))
    elif word == "back":
        dialogue.back()
    elif word == "unknown":
        dialogue.unknown()
    elif len(text) > 1 and text[0] == text[-1] == '"':
        dialogue.answer(text[1:-1], verbatim=True)
    else:
        dialogue.answer(text)
