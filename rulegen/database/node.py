"""Running the emitted JavaScript in Node.js."""

import json
import math
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any

from rulegen.errors import RulegenError

NODE_VERSION = 26

# JSON has no NaN or infinity, so such a number goes each way as {"number": its text}.
_DRIVER = """
import { json } from "node:stream/consumers";
const { code, functions, columns, rows } = await json(process.stdin);
const rules = await import(`data:text/javascript;base64,${Buffer.from(code).toString("base64")}`);
const read = (cell) => (cell?.number ? Number(cell.number) : cell);
const given = rows.map((row) => Object.fromEntries(columns.map((key, at) => [key, read(row[at])])));
const answers = functions.map((name) => given.map((row) => rules[name](row)));
process.stdout.write(JSON.stringify(answers, (_, value) => {
  if (value instanceof Map) return [...value.values()];
  return typeof value === "number" && !Number.isFinite(value) ? { number: `${value}` } : value;
}));
"""


@cache
def find_node() -> str | None:
    """The program, if one that is recent enough is on the PATH."""
    if (program := shutil.which("node")) is None:
        return None
    found = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    major = found.stdout.removeprefix("v").partition(".")[0]
    return program if major.isdigit() and int(major) >= NODE_VERSION else None


def call_module(
    code: str, functions: Sequence[str], rows: Sequence[Mapping[str, Any]]
) -> list[list[Any]]:
    """What each function of a module gives for each row. A Map comes as the list of its values."""
    columns = list(rows[0]) if rows else []
    cells = [[_as_json(row[name]) for name in columns] for row in rows]
    asked = json.dumps({"code": code, "functions": functions, "columns": columns, "rows": cells})
    command = [str(find_node()), "--input-type=module", "--eval", _DRIVER]
    done = subprocess.run(command, input=asked, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        problem = next((line for line in done.stderr.split("\n") if "Error: " in line), "")
        raise RulegenError(f"Node.js failed on the JavaScript: {problem[:300] or done.returncode}")
    answers: list[list[Any]] = json.loads(done.stdout, parse_int=float, object_hook=_from_json)
    return answers


def _as_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": json.dumps(value)}
    return value.isoformat() if isinstance(value, date) else value


def _from_json(entries: dict[str, Any]) -> Any:
    is_number = [*entries.items()] in ([("number", t)] for t in ("NaN", "Infinity", "-Infinity"))
    return float(entries["number"]) if is_number else entries
