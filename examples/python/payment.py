"""The server takes the money, then the connection breaks. The key makes the retry harmless."""

from stand_in import api

import relance.requests

with api("payments,reset,200") as url, relance.requests.Session(idempotency_key=True) as session:
    receipt = session.post(f"{url}/charges", json={"cents": 1999}, timeout=10).json()

print(f"charged {receipt['charge']} time; the receipt is a replay: {receipt['replayed']}")
