"""The command as a real process: its imports, its colours, and how it ends."""

import os
import signal
import subprocess
import sys
import time

import pytest

import rulegen

pty = pytest.importorskip("pty")
resource = pytest.importorskip("resource")

RULEGEN = [sys.executable, "-m", "rulegen"]
HEAVY = {"duckdb", "numba", "numpy", "pandas", "polars", "pyarrow", "scipy", "sklearn"}
ESCAPE = b"\x1b"


@pytest.fixture
def long_table(folder):
    (folder / "t.csv").write_text("x,y\n" + "0,low\n2,high\n" * 100_000)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_rule_files_need_no_heavy_library(folder):
    script = """
import sys, rulegen
from rulegen.cli.app import app
for name in ("m.py", "m.sql", "m.rules"):
    rulegen.save(rulegen.load("m.rules"), name)
    for line in (["check", name], ["diff", name, "m.rules"], ["emit", name, "--to", "markdown"]):
        assert not app(line, standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "lark" in done.stderr.split()
    assert not HEAVY.intersection(done.stderr.split())


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_declined(folder, no_color, is_coloured):
    screen, terminal = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color}
    subprocess.run([*RULEGEN, "emit", "absent.rules"], stderr=terminal, env=env)
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert b"absent.rules" in shown
    assert (ESCAPE in shown) is is_coloured


def test_a_pipe_gets_plain_text(folder):
    done = subprocess.run([*RULEGEN, "emit", "absent.rules"], capture_output=True)
    assert done.stderr == b"error: cannot read absent.rules: No such file or directory\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_the_old_output_and_no_scratch(folder, stop):
    (folder / "out.csv").write_text("before")
    before = names(folder)
    with subprocess.Popen(
        [*RULEGEN, "predict", "m.rules", "-", "-o", "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(folder)},
        # A job that a shell starts in the background inherits a deaf ear to Ctrl-C.
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(folder.glob("rulegen-*/table")):
            time.sleep(0.01)
        assert list(folder.glob(".*out.csv"))
        process.send_signal(stop)
        assert (process.wait(), process.stderr.read()) == (130, b"interrupted\n")
    assert (names(folder), (folder / "out.csv").read_text()) == (before, "before")


def test_a_closed_pipe_ends_quietly(long_table):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*RULEGEN, "predict", "m.rules", "t.csv"], **pipes) as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    "line",
    [
        "predict m.rules t.csv -o out.csv",
        "predict m.rules t.csv -o out.parquet",
        "predict m.rules t.csv -o out.csv.gz",
        "emit m.rules -o out.py",
    ],
)
def test_a_write_that_fails_midway_leaves_the_old_output(folder, long_table, line):
    output = folder / line.split()[-1]
    output.write_text("before")
    before = names(folder)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "rulegen", *line.split(), "--force"],
        capture_output=True,
        text=True,
        env=os.environ | {"XDG_CACHE_HOME": os.devnull},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert done.stderr == f"error: cannot write {output.name}: File too large\n"
    assert (done.returncode, names(folder), output.read_text()) == (2, before, "before")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["emit m.rules", "predict m.rules t.csv", "--help"])
def test_stdout_on_a_full_disk_is_one_line(folder, line):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*RULEGEN, *line.split()], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"error: No space left on device\n")


def test_an_absent_folder_is_named_before_any_work(run, folder):
    result = run("learn", "absent.csv", "--target", "y", "-o", "nowhere/m.rules")
    assert result.stderr == "error: cannot write nowhere/m.rules: there is no such folder\n"


@pytest.mark.parametrize(
    "line",
    [
        "emit m.rules --to markdown -o m.rules",
        "report m.rules -o ./m.rules",
        "predict m.rules t.csv -o t.csv",
        "explain m.rules t.csv -o m.rules",
        "refit m.rules t.csv -o t.csv",
        "check m.rules t.csv --fix -o t.csv",
    ],
)
def test_no_input_is_replaced_by_another_kind_of_file(run, folder, line):
    before = [path.read_text() for path in sorted(folder.iterdir())]
    assert "is being read" in run(*line.split()).stderr
    assert [path.read_text() for path in sorted(folder.iterdir())] == before


def test_lark_and_jinja_give_the_same_with_their_imports_lazy(folder):
    """The first run compiles the grammars and templates, and the second finds them cached."""
    rulegen.save("m.rules", "m.sql")
    (folder / "own.j2").write_text("{{ 'a b' | urlencode }} {{ 1 | tojson }}")
    env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    for name, value in [("to", "python"), ("to", "python"), ("template", "own.j2")]:
        line = [*RULEGEN, "emit", "m.sql", f"--{name}", value]
        done = subprocess.run(line, capture_output=True, encoding="utf-8", env=env)
        assert done.stdout.rstrip() == rulegen.emit("m.sql", **{name: value}).rstrip(), done.stderr
