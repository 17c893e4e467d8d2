"""What well-known libraries call their errors, by package and class name, so none is imported.

A class that is not listed says what its nearest listed base class does. The words are those of
the core's `Class`. A function in place of a word reads from the error what its class does not say.
"""

from __future__ import annotations

from .._native import learn
from . import databases, network, services

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .._native import Facts

    Reader = Callable[[Any, Facts], None]
    Classes = dict[str | tuple[str, Reader], str]


def _hint(error: Any, facts: Facts) -> None:
    wait = error.after if hasattr(error, "after") else error.retry_after
    if wait is not None:
        facts.hint(wait)


_CLASSES: dict[str, Classes] = {
    "relance": {
        ("Pending", _hint): "TryAgain",
        ("NotSent", _hint): "CircuitOpen RateLimited",
        "NotSent": "BulkheadFull",
    },
    "builtins": {
        "NotSent": "ConnectionRefusedError",
        "Interrupted": "ConnectionError",
        "TimedOut": "TimeoutError",
        "Bug": "AttributeError ImportError NameError NotImplementedError RecursionError"
        " ReferenceError StopAsyncIteration StopIteration SyntaxError TypeError",
        ("Unknown", network.system): "OSError",
    },
    "trio": {"TimedOut": "TooSlowError"},
    "socket": {"NotSent": "gaierror"},
    "ssl": {
        "Interrupted": "SSLEOFError SSLSyscallError SSLZeroReturnError",
        "Permanent": "SSLCertVerificationError",
        ("Interrupted", network.tls): "SSLError",
    },
    "http": {"Interrupted": "BadStatusLine IncompleteRead", "Permanent": "InvalidURL"},
    "urllib": {
        "Interrupted": "ContentTooShortError",
        "Unknown": "HTTPError",
        ("Unknown", network.urllib_error): "URLError",
    },
    "urllib3": {
        "Connecting": "ConnectTimeoutError EmptyPoolError",
        "Interrupted": "ProtocolError IncompleteRead InvalidChunkLength",
        "TimedOut": "TimeoutError",
        "Permanent": "LocationValueError ProxySchemeUnsupported DecodeError HostChangedError"
        " UnrewindableBodyError ClosedPoolError ResponseError",
        "Network": "MaxRetryError SSLError",
        ("Proxy", network.proxy): "ProxyError",
    },
    "requests": {
        "NotSent": "ConnectTimeout",
        "Interrupted": "ChunkedEncodingError",
        "TimedOut": "Timeout",
        "Permanent": "URLRequired TooManyRedirects MissingSchema InvalidSchema InvalidURL"
        " InvalidHeader ContentDecodingError UnrewindableBodyError RetryError",
        "Network": "ConnectionError",
        "Unknown": "RequestException",
    },
    "httpx httpx2 httpcore httpcore2": {
        "Connecting": "ConnectError",
        "NotSent": "ConnectTimeout PoolTimeout",
        "Interrupted": "NetworkError RemoteProtocolError",
        "TimedOut": "TimeoutException",
        "Permanent": "UnsupportedProtocol LocalProtocolError DecodingError TooManyRedirects"
        " InvalidURL CookieConflict StreamError",
        ("Proxy", network.proxy): "ProxyError",
    },
    "aiohttp": {
        "Connecting": "ClientConnectorError",
        "NotSent": "ConnectionTimeoutError",
        "Interrupted": "ClientConnectionError ClientPayloadError",
        "TimedOut": "ServerTimeoutError",
        "Permanent": "ClientConnectorCertificateError ServerFingerprintMismatch InvalidURL"
        " NonHttpUrlClientError RedirectClientError TooManyRedirects ContentTypeError",
        "Proxy": "ClientHttpProxyError",
        "Reply": "HTTPException",
    },
    "openai anthropic": {
        "Network": "APIConnectionError",
        "Permanent": "APIResponseValidationError",
    },
    "botocore": {
        "Connecting": "EndpointConnectionError ProxyConnectionError",
        "NotSent": "ConnectTimeoutError",
        "Interrupted": "ConnectionClosedError ResponseStreamingError IncompleteReadError",
        "TimedOut": "ReadTimeoutError",
        "Permanent": "ParamValidationError NoCredentialsError PartialCredentialsError"
        " NoRegionError",
        "Network": "SSLError",
        ("Unknown", services.aws): "ClientError",
    },
    "grpc": {("Unknown", services.grpc): "RpcError", "ControlFlow": "AbortError"},
    "sqlite3": {("Unknown", databases.sqlite): "Error"},
    "psycopg": {"NotSent": "ConnectionTimeout", ("Unknown", databases.psycopg): "Error"},
    "asyncpg": {
        "NotSent": "TargetServerAttributeNotMatched",
        ("Unknown", databases.asyncpg): "PostgresError InterfaceError",
    },
    "pymysql": {("Unknown", databases.pymysql): "Error"},
    "sqlalchemy": {
        "NotSent": "TimeoutError DisconnectionError",
        "RolledBack": "StaleDataError",
        "Permanent": "ArgumentError CompileError PendingRollbackError DataError IntegrityError"
        " NotSupportedError ProgrammingError",
        ("Unknown", databases.sqlalchemy): "DBAPIError",
    },
    "pymongo": {
        ("Connecting", databases.mongo): "ServerSelectionTimeoutError WaitQueueTimeoutError",
        ("TimedOut", databases.mongo): "NetworkTimeout",
        ("Interrupted", databases.mongo): "ConnectionFailure",
        ("Unknown", databases.mongo): "PyMongoError",
        "Permanent": "ConfigurationError InvalidName InvalidOperation DocumentTooLarge",
    },
    "redis valkey": {
        "NotSent": "MaxConnectionsError",
        ("Unknown", databases.redis_busy): "BusyLoadingError ClusterDownError TryAgainError"
        " ReadOnlyError",
        "Permanent": "AuthenticationError AuthorizationError DataError",
        ("Unknown", databases.redis_connection): "ConnectionError TimeoutError",
        ("Unknown", databases.redis_reply): "ResponseError",
        ("Unknown", databases.redis_watch): "WatchError",
    },
    "celery": {"ControlFlow": "TaskPredicate", "Permanent": "MaxRetriesExceededError"},
    "billiard": {"ControlFlow": "SoftTimeLimitExceeded TimeLimitExceeded"},
    "starlette": {"Reply": "HTTPException WebSocketException WebSocketDisconnect"},
    "fastapi": {"Reply": "RequestValidationError"},
    "tornado": {"Reply": "HTTPError Finish"},
    "werkzeug": {("Reply", services.werkzeug): "HTTPException"},
    "django": {"Reply": "Http404 PermissionDenied BadRequest SuspiciousOperation"},
}

learn(
    [
        (package, names, says, None) if isinstance(says, str) else (package, names, *says)
        for packages, classes in _CLASSES.items()
        for package in packages.split()
        for says, names in classes.items()
    ],
    [*network.FRAMES, *databases.FRAMES, *services.FRAMES],
)
