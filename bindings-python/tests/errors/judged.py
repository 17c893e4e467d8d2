import pytest

from relance import Policy, retry_info, transient


def failure(function, *args, **options):
    """The error of a call that has two attempts, under `transient` unless told otherwise."""
    options.setdefault("on", transient)
    try:
        Policy(attempts=2, **options).call(function, *args)
    except Exception as error:
        return error
    pytest.fail("the call succeeded")


def reason(function, *args, **options):
    return retry_info(failure(function, *args, **options)).reason
