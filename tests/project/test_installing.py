"""The main job, run outside the checkout from an install that borrows only the dependencies."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulegen

ROOT = Path(__file__).parents[2]


def call(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sdist(folder):
    call(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.tar.gz"))


def git_url(folder):
    """A new repository of the files that git would take, whether they are committed or not."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-C", ROOT, "--git-dir", folder / ".git", "--work-tree", ROOT]
    call("git", "init", folder)
    call(*git, "add", ".")
    call(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-nm", "All")
    return f"git+{folder.as_uri()}"


def lend_compiled_kernels(site):
    """Spares the test a compilation. Numba trusts a kernel while its source keeps its date."""
    for compiled in ROOT.glob("rulegen/**/*.nb?"):
        package = compiled.parent.parent.relative_to(ROOT)
        source = package / f"{compiled.name.partition('.')[0]}.py"
        if (site / source).exists():
            shutil.copystat(ROOT / source, site / source)
            (site / package / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(compiled, site / package / "__pycache__")


@pytest.mark.parametrize("source", [sdist, git_url])
def test_the_main_job(source, examples, tmp_path, monkeypatch):
    site, table = tmp_path / "site", examples / "penguins.csv"
    expected = rulegen.study(table, "species").rules
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    call(sys.executable, "-m", "pip", "install", *offline, "-t", site, source(tmp_path / "source"))
    lend_compiled_kernels(site)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.fspath(site))
    monkeypatch.setenv("XDG_CACHE_HOME", os.fspath(tmp_path / "cache"))
    assert str(site) in call(sys.executable, "-c", "import rulegen; print(rulegen.__file__)")
    assert (site / "rulegen" / "py.typed").exists()

    command = site / "bin" / "rulegen"
    call(command, "learn", table, "--target", "species", "-o", "m.rules")
    assert rulegen.load("m.rules") == expected
    for name in ("m.py", "m.sql"):
        call(command, "emit", "m.rules", "-o", name)
    call(command, "diff", "m.py", "m.sql")
    predictions = call(command, "predict", "m.rules", table)
    assert predictions.split()[1:] == rulegen.predict(expected, table).tolist()
    assert call(sys.executable, "-I", "-S", "m.py", table) == predictions
    assert "Adelie" in call(command, "report", "m.rules")
