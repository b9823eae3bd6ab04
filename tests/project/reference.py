"""Writes the part of docs/commands.md that comes from the commands' own help, and the keywords."""

import inspect
import re
from collections import Counter
from pathlib import Path

import click

from rulegen.cli.group import COMMANDS, app
from rulegen.cli.parameters import SECTIONS
from tests.project import keywords

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
MARK = "<!-- Written by `python -m tests.project.reference` from here on. -->\n"
EVERYWHERE = {"--config", "--quiet", "--help", "--help-all"}
COMMON = "Common options"
# An option that commands spell and describe alike is listed once: under COMMON if so many take it,
# and otherwise with the first of them.
COMMON_FROM = 5


def anchor(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def table(rows):
    cells = [(f"`{spelling}`", " ".join(meaning.split())) for spelling, meaning in rows]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines])


def current_page():
    parts, shared, taken = [], {heading: {} for heading in SECTIONS.values()}, {}
    for name in COMMANDS:
        command = app.get_command(click.Context(app), name)
        context = click.Context(command, info_name=f"rulegen {name}")
        taken[name] = command, context, command.sections(context)
        for heading, rows in shared.items():
            rows |= {
                o.opts[-1]: o.get_help_record(context) for o in taken[name][2].get(heading, ())
            }
    own = {
        name: [
            each.get_help_record(context)
            for each in sections.pop("Options")
            if EVERYWHERE.isdisjoint(each.opts)
        ]
        for name, (_, context, sections) in taken.items()
    }
    uses = Counter(row for rows in own.values() for row in rows)
    common = [row for row, count in uses.items() if count >= COMMON_FROM]
    homes = dict.fromkeys(common, COMMON)
    for name, (command, context, sections) in taken.items():
        about, examples = inspect.cleandoc(command.help).split("\b\n")
        usage = " ".join(["rulegen", name, *command.collect_usage_pieces(context)])
        lines = [usage, *(line.strip() for line in examples.splitlines()[1:])]
        elsewhere = {}
        for row in own[name]:
            if homes.setdefault(row, name) != name:
                elsewhere.setdefault(homes[row], []).append(re.search(r"--[\w-]+", row[0])[0])
        links = [
            ", ".join(f"[`{flag}`](#{anchor(home)})" for flag in flags)
            for home, flags in elsewhere.items()
        ]
        links += [link(heading, options, shared[heading]) for heading, options in sections.items()]
        parts += [f"## {name}", about.strip(), "```\n{}\n```".format("\n".join(lines))]
        rows = [row for row in own[name] if homes[row] == name]
        parts += [table(rows)] * bool(rows)
        parts += [f"Also: {'; '.join(links)}."]
    parts += ["## Shared options", f"### {COMMON}", table(common)]
    for heading, rows in shared.items():
        parts += [f"### {heading}", table(rows.values())]
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


def link(heading, options, every):
    lacking = [f"`{flag}`" for flag in every if not any(flag in each.opts for each in options)]
    return f"[{heading}](#{anchor(heading)})" + (f" but for {', '.join(lacking)}" * bool(lacking))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
    keywords.write()
