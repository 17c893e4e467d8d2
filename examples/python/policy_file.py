"""Reads the policy file that the Rust and JavaScript examples read too."""

import json
from pathlib import Path

from stand_in import api

import relance
import relance.httpx

document = json.loads((Path(__file__).parents[1] / "policy.json").read_text())
policy = relance.Policy.from_dict(document)
print("delays with seed 1:", policy.schedule(seed=1))

with api("503,200") as url, relance.httpx.Client(retry=policy) as client:
    print(client.get(url).status_code)
