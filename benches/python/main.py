"""Measures the wheel beside its rivals. A cost is the wrapped call's time less the bare call's."""

import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import calls
import queues
import rivals
from harness import compare, heading

import clients

MEASURED = (
    "backoff",
    "stamina",
    "tenacity",
    "httpx-retries",
    "pybreaker",
    "aiolimiter",
    "httpx",
    "requests",
)


def output(*arguments: object) -> float:
    # -E lets the first import write bytecode, as an installer would, whatever the environment says.
    return float(subprocess.check_output([sys.executable, "-E", *map(str, arguments)]))


def import_milliseconds(name: str) -> float:
    source = f"from time import perf_counter as t; a = t(); import {name}; print((t() - a) * 1e3)"
    return min(output("-c", source) for _ in range(15))


def bytes_per_waiting_call(count: int) -> dict[str, float]:
    script = Path(__file__).with_name("waiting.py")
    return {name: output(script, name, count) for name in ("relance", "tenacity")}


print(f"Python {platform.python_version()};", ", ".join(f"{it} {version(it)}" for it in MEASURED))
rivals.silence()

heading("Python: the commonest paths", ["Path", "relance", "Rivals", "Ratio"])
calls.commonest()
compare("Import", {it: import_milliseconds(it) for it in ("relance", "tenacity")}, "ms")
clients.commonest()
compare("100,000 calls waiting, whole memory of each", bytes_per_waiting_call(100_000), "B")

heading("Python: other paths", ["Path", "relance", "Rivals", "Ratio"])
calls.features()
clients.features()
queues.features()
compare("10,000 calls waiting, whole memory of each", bytes_per_waiting_call(10_000), unit="B")
