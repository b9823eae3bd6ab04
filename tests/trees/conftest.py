import pytest

import rulegen


@pytest.fixture
def textbook(examples):
    """Learn a tree from a textbook table, whose last column is the target."""

    def learn(name, **options):
        path = examples / "textbook" / f"{name}.csv"
        target = path.read_text().splitlines()[0].split(",")[-1]
        return rulegen.tree(path, target, **options)

    return learn
