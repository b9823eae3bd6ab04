"""Write the example rule files again from their tables: python examples/relearn.py"""

from pathlib import Path

import rulegen

FOLDER = Path(__file__).parent

# The rule file, its table, the target and any options.
EXAMPLES = [
    ("penguins.rules", "penguins.csv", "species", {}),
    ("penguin-mass.rules", "penguins.csv", "body_mass_g", {"linear": True}),
    ("loans.rules", "loans.csv", "decision", {}),
    ("textbook/animals.rules", "textbook/animals.csv", "class", {}),
    ("textbook/loan.rules", "textbook/loan.csv", "loan", {}),
    ("textbook/people.rules", "textbook/people.csv", "class", {}),
    ("textbook/shapes.rules", "textbook/shapes.csv", "class", {}),
    ("textbook/temperature.rules", "textbook/temperature.csv", "play", {}),
    ("textbook/weather.rules", "textbook/weather.csv", "play", {}),
    ("textbook/weather-missing.rules", "textbook/weather-missing.csv", "play", {"missing": "?"}),
]


def current_files() -> dict[str, str]:
    """Each file's name and the text that it should have."""
    learned = {
        name: rulegen.learn(FOLDER / table, target, **options)
        for name, table, target, options in EXAMPLES
    }
    loans = learned["loans.rules"]
    policy = FOLDER / "loan-policy.rules", FOLDER / "applications.csv"
    learned["loan-policy.rules"] = rulegen.refit(*policy, extend=True)
    return {name: rulegen.emit(rules, "dsl") for name, rules in learned.items()} | {
        "loans.sql": rulegen.emit(loans, "sql", dialect="duckdb"),
        "loans.py": rulegen.emit(loans, "python"),
    }


if __name__ == "__main__":
    for name, text in current_files().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="")
