"""Downloads 20 MB over a connection that is cut every 8 MB, with a progress bar."""

import tempfile
from pathlib import Path

from stand_in import api
from tqdm import tqdm

import relance.httpx


def show(received: int, total: int | None) -> None:
    bar.total = total
    bar.update(received - bar.n)


with (
    api("file=20000000,200:cut_after=8000000") as url,
    relance.httpx.Client() as client,
    tempfile.TemporaryDirectory() as folder,
):
    path = Path(folder, "model.bin")
    with tqdm(unit="B", unit_scale=True) as bar:
        client.download(url, path, on_progress=show)
    print(f"saved {path.stat().st_size} bytes")
