"""pytest loads this by itself wherever relance is installed."""

from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from . import testing


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("relance_max_attempts", "the most attempts of any call; 1 turns retries off")


def pytest_configure(config: pytest.Config) -> None:
    if most := config.getini("relance_max_attempts"):
        stack = ExitStack()
        stack.enter_context(testing.max_attempts(int(most)))
        config.add_cleanup(stack.close)


@pytest.fixture
def virtual_time() -> Iterator[testing.Clock]:
    """relance's sleeps take no time and are listed in `.sleeps`; its guards are fresh."""
    with testing.virtual_time() as clock:
        yield clock
