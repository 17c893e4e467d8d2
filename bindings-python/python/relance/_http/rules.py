"""A client's retry options, checked."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self, TypedDict, Unpack

from .._call import nesting
from .._call.options import Options
from .._call.plan import Plan
from .._call.policy import Policy
from .._guards.guards import Budget
from .._native import Statuses

#: Of all clients that name none, since a program may make a client for each request.
_BUDGET = Budget()
#: What stands in for a client's rules in this thread or task.
_OVERRIDES: ContextVar["dict[Rules, Rules] | None"] = ContextVar("relance.overrides", default=None)


class ClientOptions(TypedDict, total=False):
    retry: Policy | None
    statuses: Iterable[int] | None
    idempotency_key: bool
    budget_key: str | Callable[[Any], object] | None
    resume: bool


class Overrides(ClientOptions, Options, total=False):
    pass


class Rules:
    def __init__(
        self,
        retry: Policy | None = None,
        statuses: Iterable[int] | None = None,
        idempotency_key: bool = False,
        budget_key: str | Callable[[Any], object] | None = None,
        resume: bool = False,
    ) -> None:
        if not isinstance(retry, Policy | None):
            raise TypeError(f"retry must be a relance.Policy, got {retry!r}")
        if not isinstance(statuses, Iterable | None):
            raise TypeError(f"statuses must be a list of numbers, got {statuses!r}")
        if not isinstance(idempotency_key, bool):
            raise TypeError("idempotency_key must be True or False; send your own key as a header")
        if not (isinstance(budget_key, str | None) or callable(budget_key)):
            raise TypeError(f"budget_key must be text, or a function, got {budget_key!r}")
        if not isinstance(resume, bool):
            raise TypeError(f"resume must be True or False, got {resume!r}")
        self.resume = resume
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
        self._has_warned = False

    @classmethod
    def taken_from(cls, options: Any) -> Self:
        """Leaves the library's own options."""
        return cls(**{it: options.pop(it) for it in ClientOptions.__annotations__ if it in options})

    def _given(self) -> tuple[Any, ...]:
        return self.policy, self._listed, self.idempotency_key, self.budget_key, self.resume

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, self._given()

    def current(self) -> "Rules":
        overrides = _OVERRIDES.get()
        return overrides.get(self, self) if overrides else self

    def changed(self, options: dict[str, Any]) -> "Rules":
        given = dict(zip(ClientOptions.__annotations__, self._given(), strict=True))
        given |= {name: options.pop(name) for name in given.keys() & options.keys()}
        if options:
            own = (given["retry"] or Policy())._plan
            given["retry"] = Policy._from(own.document, own.options | options, own.engine)
        return Rules(**given)

    def refuse_resume(self, where: str, client: str) -> None:
        if self.resume:
            raise TypeError(
                f"resume does not apply to {where}, which sees no redirect; use our {client}"
            )

    def warn_of_retries(self, setting: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{setting} retries under relance's own attempts, and multiplies them; set it to 0,"
                " and pass retry=relance.Policy(attempts=...) instead",
                stacklevel=2,
            )


class Retrying:
    """What all of our clients have."""

    _rules: Rules

    @property
    def retry(self) -> Policy:
        return self._rules.policy

    def _check(self, plan: Plan) -> None:
        """Refuses the options that this kind of client cannot honour."""

    @contextmanager
    def override(self, **options: Unpack[Overrides]) -> Iterator[None]:
        """Changes options of the client, or of its policy, for the requests made inside."""
        changed = self._rules.current().changed(dict(options))
        self._check(changed.plan)
        self._rules.quick = False  # From now on each request has to look.
        token = _OVERRIDES.set({**(_OVERRIDES.get() or {}), self._rules: changed})
        try:
            yield
        finally:
            nesting.reset(token)
