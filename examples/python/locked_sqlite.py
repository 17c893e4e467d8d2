"""A write waits out another connection's lock. A mistake in the SQL would fail at once."""

import sqlite3
import tempfile
import threading
from contextlib import closing

import relance


@relance.retry(on=relance.transient, attempts=100, delay=0.05, max_delay=1)
def insert(path: str, text: str) -> None:
    with closing(sqlite3.connect(path, timeout=0)) as database, database:
        database.execute("insert into notes values (?)", [text])


with tempfile.TemporaryDirectory() as folder:
    path = f"{folder}/notes.db"
    with closing(sqlite3.connect(path, check_same_thread=False)) as other:
        other.execute("create table notes (text)")
        other.execute("begin exclusive")
        unlock = threading.Timer(0.3, other.commit)
        unlock.start()
        insert(path, "hello")
        unlock.join()
        print("rows:", *other.execute("select count(*) from notes").fetchone())
