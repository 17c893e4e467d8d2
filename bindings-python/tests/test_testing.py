"""What `relance.testing` gives a user's own tests, besides skipped sleeps."""

import subprocess
import sys

import pytest

from helpers import Flaky
from relance import Breaker, Policy
from relance.testing import max_attempts, virtual_time


def calls_made(policy):
    flaky = Flaky(OSError)
    with pytest.raises(OSError):
        policy.call(flaky)
    return flaky.calls


def test_cap_holds_for_earlier_policies_raises_no_limit_and_is_lifted():
    policy = Policy(delay=0)
    with max_attempts(1):
        assert calls_made(policy) == 1
        assert Policy(until=bool, delay=0).call(Flaky(0, 0, 1)) == 1
    with max_attempts(9):
        assert calls_made(policy) == 4
    assert calls_made(policy.replace(attempts=12)) == 12


@pytest.mark.parametrize("most", [0, -1, 1.5, "1", True])
def test_bad_cap_is_refused(most):
    with pytest.raises(ValueError, match="max_attempts"), max_attempts(most):
        pass


def test_one_line_of_pytests_settings_turns_retries_off(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nrelance_max_attempts = 1\n")
    (tmp_path / "test_it.py").write_text(
        "import relance\n"
        "def test_it():\n"
        "    policy = relance.Policy(fallback=relance.retry_info)\n"
        "    assert policy.call(lambda: 1 / 0).attempts == 1\n"
    )
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_virtual_time_resets_breakers():
    breaker = Breaker(consecutive_failures=1, open_for=600)
    with virtual_time():
        calls_made(Policy(breaker=breaker))
        assert breaker.state == "open"
    assert breaker.state == "closed"


def test_advancing_the_clock_fires_a_time_limit(loop):
    @Policy(attempts=2, attempt_timeout=3600)
    async def hang():
        clock.advance(3600)
        await loop.sleep(600)

    with virtual_time() as clock, pytest.raises(TimeoutError):
        loop.run(hang)
    assert len(clock.sleeps) == 1
