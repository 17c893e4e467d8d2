"""pytest loads this by itself wherever relance is installed."""

from collections.abc import Iterator

import pytest

from . import testing


@pytest.fixture
def virtual_time() -> Iterator[testing.Clock]:
    """relance's sleeps take no time and are listed in `.sleeps`; its budgets are fresh."""
    with testing.virtual_time() as clock:
        yield clock
