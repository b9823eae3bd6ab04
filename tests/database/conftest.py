import pytest

from tests.database.places import Place
from tests.engines import EMBEDDED, ENGINES, SERVERS


@pytest.fixture(params=ENGINES)
def place(request, tmp_path):
    return Place(request.param, tmp_path)


@pytest.fixture(params=[*EMBEDDED, *SERVERS])
def database(request, tmp_path):
    """A place that has a URL."""
    return Place(request.param, tmp_path)


@pytest.fixture
def sqlite(tmp_path):
    return Place("sqlite", tmp_path)
