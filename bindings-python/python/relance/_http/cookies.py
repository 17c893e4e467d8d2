"""A retry carries the cookies that the failed responses set, and the others as they were."""

from collections.abc import Iterable, MutableMapping


def _pairs(header: str | None) -> dict[str, str]:
    pairs = (pair.strip() for pair in (header or "").split(";"))
    return {pair.partition("=")[0]: pair for pair in pairs if pair}


def names_in(set_cookies: Iterable[str]) -> set[str]:
    return {header.partition("=")[0].strip() for header in set_cookies}


def renew(headers: MutableMapping[str, str], names: set[str], stored: str | None) -> None:
    """`stored` is the header that the jar would send now. A cookie that it lacks has expired."""
    kept = [it for name, it in _pairs(headers.pop("cookie", None)).items() if name not in names]
    if pairs := kept + [it for name, it in _pairs(stored).items() if name in names]:
        headers["Cookie"] = "; ".join(pairs)
