"""Finds the calls that gave up inside an attempt. The core says what follows from them.

A call that gives up leaves its report in three places:

- On its stack, for blocking attempts, which so pay nothing until they fail.
- In the scope of its context. An async attempt opens one, and the tasks that it starts inherit it.
- On its error or response, which tells an outer attempt what its own error has to do with it.
"""

import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextvars import ContextVar, Token
from typing import Any, TypeAlias

from .._native import Limit
from .._observe import state
from .._observe.records import LONGEST_CHAIN, attached
from .._settings.types import Report
from . import loops

#: The core's ties, in its order.
CARRIED, RETURNED, BEHIND, HANDLED = range(4)
#: The last report of each kind, with its mark, its tie to an error that does not show it, and the
#: identity of its task.
Scope: TypeAlias = dict[object, tuple[Report, int, int, int | None]]

SCOPE: ContextVar[Scope | None] = ContextVar("relance.scope", default=None)
LIMIT: ContextVar[Limit | None] = ContextVar("relance.limit", default=None)
_thread = threading.local()
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def _stack() -> Scope:
    greenlet = sys.modules.get("greenlet")
    current = greenlet and greenlet.getcurrent()
    owner = _thread if current is None or current.parent is None else current
    scope: Scope = vars(owner).setdefault("_relance", {})
    return scope


def _add(scope: Scope | None, entries: Scope) -> None:
    if scope is not None:
        for key, (report, mark, tie, task) in entries.items():
            is_one_tasks = key not in scope or scope[key][3] == task
            scope[key] = (report, mark, tie, task if is_one_tasks else None)


def leave(report: Report, error: BaseException | None) -> tuple[Report, int, int, bool]:
    """Tells the attempts around this call. Returns what to attach to its error or response."""
    with _lock:
        state.mark = mark = state.mark + 1
    tie = RETURNED if error is None else HANDLED
    entry: Scope = {(report[:3], tie): (report, mark, tie, id(loops.current_task()))}
    _stack().update(entry)
    _add(SCOPE.get(), entry)
    return report, mark, os.getpid(), error is not None and _left_a_pool(error)


def stake(scope: Scope | None, report: Report | None) -> Callable[[], object]:
    """Shows `report` to an attempt that ends before the returned function is called."""
    if scope is None or report is None:
        return bool
    scope[key := object()] = (report, 0, HANDLED, None)
    return lambda: scope.pop(key, None)


def close(scope: Scope, token: Token[Scope | None]) -> None:
    """Ends an async attempt."""
    try:
        SCOPE.reset(token)
    except ValueError:
        return  # As in `reset`.
    if scope:
        pass_on(scope)


def pass_on(scope: Scope) -> None:
    """What an attempt contained, the attempt around it contains too."""
    _add(SCOPE.get(), scope.copy())


def reset(token: Token[Any]) -> None:
    try:
        token.var.reset(token)
    except ValueError:
        pass  # The garbage collector closes an abandoned coroutine from another context.


def _left_a_pool(error: BaseException) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return type(error.__cause__).__name__.endswith("RemoteTraceback") or any(
        frame.f_globals.get("__name__") == "concurrent.futures.thread" for frame, _ in frames
    )


def _links(subject: object) -> Iterator[tuple[Any, int]]:
    """`subject` and the errors that it wraps, or was raised over."""
    waiting: list[tuple[object, int]] = [(subject, CARRIED)]
    seen = {id(None)}
    for link, tie in waiting:
        if id(link) in seen or len(seen) > LONGEST_CHAIN**2:
            continue
        seen.add(id(link))
        yield link, tie
        if isinstance(link, BaseException):
            leaves = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
            waiting += [(it, tie) for it in (link.__cause__, *leaves)]
            waiting.append((link.__context__, BEHIND))


def inside(
    subject: object, mark: int, scope: Scope | None, is_own: bool
) -> Iterator[tuple[Report, int]]:
    """The reports for an attempt that began at `mark` and failed with `subject`, and their ties.

    `is_own` says that nobody else can have had `subject`, as when a transport has just made it.
    """
    shown: dict[object, int] = {}
    for link, tie in _links(subject):
        if (found := attached(link)) and found[1]:
            report, its_mark, process, is_second_hand = found[1]
            key = tuple(report[:3])
            shown[key] = min(tie, shown.get(key, tie))
            # A pool's worker has neither our stack nor our context, so only its error can tell.
            is_new = its_mark > mark or process != os.getpid()
            is_pooled = isinstance(link, BaseException) and _left_a_pool(link)
            if is_new and (is_own or (is_pooled and not is_second_hand)):
                yield tuple(report), tie
    if scope is None:
        scope = {key: entry for key, entry in _stack().items() if entry[1] > mark}
    here = id(loops.current_task())
    for report, _, tie, task in list(scope.values()):
        # Another task's error may have been gathered, and be the reason for this one.
        unseen = BEHIND if tie == HANDLED and task != here else tie
        yield report, min(unseen, shown.get(report[:3], unseen))
