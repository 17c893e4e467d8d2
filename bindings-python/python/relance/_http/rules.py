"""A client's retry options, checked."""

from collections.abc import Callable, Iterable
from typing import Any

from .._call.plan import Plan
from .._call.policy import Policy
from .._guards.guards import Budget
from .._native import Statuses

#: Of all clients that name none, since a program may make a client for each request.
_BUDGET = Budget()


class Rules:
    def __init__(
        self,
        retry: Policy | None,
        statuses: Iterable[int] | None,
        idempotency_key: bool,
        budget_key: str | Callable[[Any], object] | None,
    ) -> None:
        if not isinstance(retry, Policy | None):
            raise TypeError(f"retry must be a relance.Policy, got {retry!r}")
        if not isinstance(statuses, Iterable | None):
            raise TypeError(f"statuses must be a list of numbers, got {statuses!r}")
        if not isinstance(idempotency_key, bool):
            raise TypeError("idempotency_key must be True or False; send your own key as a header")
        if not (isinstance(budget_key, str | None) or callable(budget_key)):
            raise TypeError(f"budget_key must be text, or a function, got {budget_key!r}")
        self.policy = Policy() if retry is None else retry
        own = self.policy._plan
        own.refuse("until", "an HTTP client", "poll with retry around the request")
        self.plan = Plan(own.document, {"budget": _BUDGET, **own.options}, own.engine)
        self.plan.cancels = False
        self._listed = None if statuses is None else list(statuses)
        self.statuses = None if self._listed is None else Statuses(self._listed)
        self.idempotency_key = idempotency_key
        self.budget_key = budget_key
        self.quick = self.plan.quick and not idempotency_key
        self.finish = self.plan.engine.finish_http

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.policy, self._listed, self.idempotency_key, self.budget_key)
