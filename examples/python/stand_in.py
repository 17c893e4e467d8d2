"""Starts the repository's fault server, which stands in for a real API in these examples."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

CARGO = ["cargo", "run", "--quiet", "--package", "fault-server"]


@contextmanager
def api(script: str) -> Iterator[str]:
    """The URL of an API that plays `script`, as tests/README.md describes it."""
    command = os.environ.get("FAULT_SERVER") or CARGO
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield f"{json.loads(server.stdout.readline())['url']}/s/example/{script}"
