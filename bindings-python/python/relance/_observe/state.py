"""The little that the whole process shares. Calls read it as attributes of this module."""

from collections.abc import Callable
from typing import Any

#: Grows with each give-up, so an attempt that ends at the mark where it began contained none.
mark = 0
#: Under virtual time, the `testing.Clock` that replaces sleeping.
clock: Any = None
#: Runs before each attempt, and may raise in its place.
inject: Callable[[], None] | None = None
#: Gets the kind and the attributes of each event.
telemetry: Callable[[str, dict[str, str | float]], None] | None = None
