import pytest

RULES = 'PREDICT y\nINPUT x NUMBER\nR1: IF x > 1 THEN "high"\nELSE "low"\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with m.rules and t.csv in it."""
    (tmp_path / "m.rules").write_text(RULES)
    (tmp_path / "t.csv").write_text("x,y\n0,low\n2,high\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path
