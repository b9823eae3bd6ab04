import pytest

from tests.engines import ENGINES, engine_named
from tests.sql.support import examples_of
from tests.strategies import rule_bases


@pytest.fixture(params=ENGINES)
def engine(request):
    return engine_named(request.param)


@pytest.fixture(scope="session")
def random_rule_bases():
    return examples_of(rule_bases(max_rules=6), 120)
