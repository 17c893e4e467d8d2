"""Runs the examples, and every Python block of the README and the manual."""

import re
import subprocess
import sys
import textwrap
import uuid

import pytest

from helpers import ROOT

pytestmark = pytest.mark.checkout
FENCE = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
SNIPPETS = {
    f"{page.relative_to(ROOT)}:{index}": textwrap.dedent(block)
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
    if page.name != "fleet.md"  # It needs a store, which `tests/fleet` has.
    for index, (_, block) in enumerate(FENCE.findall(page.read_text(encoding="utf-8")), 1)
}
EXAMPLES = {
    "demo": "200 after 4 attempts",
    "emails": "sent 30 of 30",
    "locked_sqlite": "rows: 1",
    "payment": "charged 1 time",
    "policy_file": "200",
    "progress_bar": "saved 20000000 bytes",
    "polling": "done after 3 polls",
}


def run(path, folder):
    done = subprocess.run(
        [sys.executable, path], cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippet_runs(server, tmp_path, name):
    flaky = f"{server.url}/s/{uuid.uuid4().hex}/cycle,503,200"
    path = tmp_path / "snippet.py"
    path.write_text(SNIPPETS[name].replace("https://api.example.com", flaky), encoding="utf-8")
    run(path, ROOT)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_does_what_it_says(name):
    assert EXAMPLES[name] in run(ROOT / "examples/python" / f"{name}.py", ROOT)


def test_no_example_is_left_out():
    assert {path.stem for path in ROOT.glob("examples/python/*.py")} == {*EXAMPLES, "stand_in"}
