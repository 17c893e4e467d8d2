"""The little that the whole process shares. Calls read it as attributes of this module."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..testing import Clock

#: Grows with each give-up. An error with a later mark than its attempt was given up on inside it.
mark = 0
#: Replaces sleeping, under virtual time.
clock: Clock | None = None
#: Runs before each attempt, and may raise in its place.
inject: Callable[[], None] | None = None
#: Gets the name and the attributes of each retry and give-up.
telemetry: Callable[[str, dict[str, str | float]], None] | None = None
