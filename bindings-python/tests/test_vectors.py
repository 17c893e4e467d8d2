import json

import pytest

from helpers import ROOT
from relance import Policy

VECTORS = json.loads((ROOT / "tests/vectors.json").read_text())


@pytest.mark.parametrize("row", VECTORS["schedules"])
def test_delays_are_those_of_every_language(row):
    policy = Policy.from_dict(row["policy"])
    for same in (policy, Policy.from_dict(json.loads(json.dumps(policy.to_dict())))):
        assert same.schedule(row["seed"]) == [nanos / 1e9 for nanos in row["delaysNs"]]


@pytest.mark.parametrize("row", VECTORS["refusals"])
def test_refusals_are_those_of_every_language(row):
    with pytest.raises((TypeError, ValueError)) as refusal:
        Policy.from_dict(row["policy"])
    assert row["message"] in str(refusal.value)
