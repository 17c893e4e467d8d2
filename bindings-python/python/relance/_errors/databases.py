"""Reads the errors of database drivers, and the frames of their tracebacks."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import Facts, _FrameRow, _Variables

#: libpq gives no SQLSTATE for a connection that failed, only the server's words.
_PSYCOPG_CONNECTING = ("connection failed", "connection is bad", "failed to resolve host")
_PSYCOPG_REJECTED = (
    "authentication failed",
    "no password supplied",
    "does not exist",
    "no pg_hba.conf entry",
    "certificate verify failed",
    "does not match host name",
)
#: Each is raised before anything is sent.
_CLOSED = ("connection is closed", "connection is lost", "connection has been released")
_MONGO_LABELS = ("UnknownTransactionCommitResult", "TransientTransactionError")
_MYSQL_IN_TRANSACTION = 1
#: The core needs only a statement's first word, but comments may stand before it.
_STATEMENT_START = 1024


def sqlite(error: Any, facts: Facts) -> None:
    facts.code("Sqlite", getattr(error, "sqlite_errorcode", None))
    facts.link("RolledBack" if "is locked" in str(error) else "Permanent")


def psycopg(error: Any, facts: Facts) -> None:
    message = str(error)
    if error.sqlstate:
        facts.code("Sql", error.sqlstate)
    elif message.startswith(_PSYCOPG_CONNECTING):
        is_rejected = any(words in message for words in _PSYCOPG_REJECTED)
        facts.link("Permanent" if is_rejected else "NotSent")
    elif message.endswith(_CLOSED):
        _closed(error, facts)
    elif type(error).__name__ == "OperationalError":
        facts.link("Interrupted")
    elif type(error).__name__ in ("DataError", "NotSupportedError", "ProgrammingError"):
        facts.link("Permanent")


def asyncpg(error: Any, facts: Facts) -> None:
    if sqlstate := getattr(error, "sqlstate", None):
        facts.code("Sql", sqlstate)
    elif any(words in str(error) for words in _CLOSED):
        _closed(error, facts)
    else:
        facts.link("Permanent")


def pymysql(error: Any, facts: Facts) -> None:
    if error.args == (0, ""):
        _closed(error, facts)
    else:
        facts.code("MySql", error.args[0])


def _closed(error: BaseException, facts: Facts) -> None:
    """Cleaning up on a lost connection fails too, and hides that it was lost in a commit."""
    lost = error.__context__
    facts.link("NotSent" if lost is None else "Interrupted")
    if lost is not None:
        facts.traceback(lost)


def sqlalchemy(error: Any, facts: Facts) -> None:
    if error.connection_invalidated:
        facts.link("Network")


def mongo(error: Any, facts: Facts) -> None:
    for label in filter(error.has_error_label, _MONGO_LABELS):
        facts.code("Mongo", label)
    details = getattr(error, "details", None)
    code = details.get("code") if isinstance(details, dict) else None
    facts.code("Mongo", getattr(error, "code", code))


def redis_connection(error: BaseException, facts: Facts) -> None:
    """redis-py reconnects by itself, so even a refusal may follow a command that was applied."""
    entry = error.__traceback__
    while entry is not None and entry.tb_frame.f_code.co_name != "get_connection":
        entry = entry.tb_next
    if entry is not None:
        facts.link("Connecting")
    else:
        facts.link("TimedOut" if type(error).__name__ == "TimeoutError" else "Interrupted")


def redis_busy(error: BaseException, facts: Facts) -> None:
    """The other commands of a pipeline may have run."""
    facts.link("Interrupted" if str(error).startswith("Command # ") else "NotSent")


def redis_reply(error: BaseException, facts: Facts) -> None:
    facts.code("Redis", str(error))


def redis_watch(error: BaseException, facts: Facts) -> None:
    """It is also raised for a connection that was lost while watching, perhaps after EXEC."""
    facts.link("Interrupted" if "while watching" in str(error) else "RolledBack")


def _statement(facts: Facts, sql: Any, is_autocommit: bool) -> None:
    if hasattr(sql, "as_string"):
        sql = sql.as_string(None)
    if isinstance(sql, bytes):
        sql = sql[:_STATEMENT_START].decode("latin-1")
    if isinstance(sql, str):
        facts.operation("Autocommit" if is_autocommit else "Statement", sql[:_STATEMENT_START])


def _commit(_: BaseException, facts: Facts, variables: _Variables) -> None:
    facts.operation("Statement", "COMMIT")


def _psycopg_leave(error: BaseException, facts: Facts, variables: _Variables) -> None:
    """A block that ends without an error commits."""
    if variables["exc_type"] is None:
        _commit(error, facts, variables)


def _psycopg_execute(_: BaseException, facts: Facts, variables: _Variables) -> None:
    connection = variables["self"].connection
    is_autocommit = connection.autocommit and not connection._num_transactions
    _statement(facts, variables["query"], is_autocommit)


def _asyncpg_execute(_: BaseException, facts: Facts, variables: _Variables) -> None:
    _statement(facts, variables["query"], variables["self"]._top_xact is None)


def _pymysql_query(_: BaseException, facts: Facts, variables: _Variables) -> None:
    connection = variables["self"]
    in_transaction = connection.server_status & _MYSQL_IN_TRANSACTION
    _statement(facts, variables["sql"], connection.get_autocommit() and not in_transaction)


def _mongo_write(_: BaseException, facts: Facts, variables: _Variables) -> None:
    facts.operation("Write", "")


def _redis_command(_: BaseException, facts: Facts, variables: _Variables) -> None:
    facts.operation("Redis", variables["args"][0])


def _redis_pipeline(_: BaseException, facts: Facts, variables: _Variables) -> None:
    pipeline = variables["self"]
    # The asynchronous pipeline has the longer name.
    is_transaction = getattr(pipeline, "is_transaction", None) or pipeline.transaction is True
    if is_transaction or pipeline.explicit_transaction:
        facts.operation("Redis", "EXEC")
    for arguments, _options in variables["stack"]:
        facts.operation("Redis", arguments[0])


_MONGO_WRITES = "insert_one insert_many update_one update_many bulk_write find_one_and_update"

FRAMES: list[_FrameRow] = [
    ("asyncpg", "execute _execute _executemany", _asyncpg_execute),
    ("psycopg", "commit", _commit),
    ("psycopg", "__exit__ __aexit__", _psycopg_leave),
    ("psycopg", "execute executemany", _psycopg_execute),
    ("pymongo", _MONGO_WRITES, _mongo_write),
    ("pymysql", "commit", _commit),
    ("pymysql", "query", _pymysql_query),
    ("redis", "execute_command", _redis_command),
    ("redis", "execute", _redis_pipeline),
    ("sqlalchemy", "_commit_impl", _commit),
    ("valkey", "execute_command", _redis_command),
    ("valkey", "execute", _redis_pipeline),
]
