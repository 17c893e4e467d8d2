"""What the errors of well-known libraries mean, by package and class name, so none is imported.

A class that is not listed means what its nearest listed base class does.
"""

NOT_SENT, INTERRUPTED, PERMANENT = "not_sent", "interrupted", "permanent"
#: A network failure, whose cause may say more.
NETWORK = "network"
#: Like NETWORK, but no request has left.
CONNECTING = "connecting"
#: Any error at all, which only its cause can explain.
WRAPPER = "wrapper"
#: The error has to be read.
STATUS, PROXY, TLS, SQLITE, AWS = "status", "proxy", "tls", "sqlite", "aws"

_HTTPX = {
    CONNECTING: "ConnectError",
    NOT_SENT: "ConnectTimeout PoolTimeout",
    INTERRUPTED: "TimeoutException NetworkError RemoteProtocolError",
    PERMANENT: "UnsupportedProtocol LocalProtocolError DecodingError TooManyRedirects InvalidURL"
    " CookieConflict StreamError",
    PROXY: "ProxyError",
    STATUS: "HTTPStatusError",
}
_MODEL_SDK = {
    NETWORK: "APIConnectionError",
    PERMANENT: "APIResponseValidationError",
    STATUS: "APIStatusError",
}
_BY_PACKAGE = {
    "builtins": {
        NOT_SENT: "ConnectionRefusedError",
        INTERRUPTED: "ConnectionError TimeoutError",
        PERMANENT: "AttributeError ImportError NameError NotImplementedError RecursionError"
        " ReferenceError StopAsyncIteration StopIteration SyntaxError TypeError",
    },
    "socket": {NOT_SENT: "gaierror"},
    "ssl": {
        INTERRUPTED: "SSLEOFError SSLSyscallError SSLZeroReturnError",
        PERMANENT: "SSLCertVerificationError",
        TLS: "SSLError",
    },
    "sqlite3": {SQLITE: "Error"},
    "http": {INTERRUPTED: "BadStatusLine IncompleteRead", PERMANENT: "InvalidURL"},
    "urllib": {INTERRUPTED: "ContentTooShortError", WRAPPER: "URLError", STATUS: "HTTPError"},
    "urllib3": {
        CONNECTING: "ConnectTimeoutError EmptyPoolError",
        INTERRUPTED: "ProtocolError TimeoutError IncompleteRead InvalidChunkLength",
        PERMANENT: "LocationValueError ProxySchemeUnsupported DecodeError HostChangedError"
        " UnrewindableBodyError ClosedPoolError",
        NETWORK: "MaxRetryError SSLError",
        PROXY: "ProxyError",
    },
    "requests": {
        NOT_SENT: "ConnectTimeout",
        INTERRUPTED: "Timeout ChunkedEncodingError",
        PERMANENT: "URLRequired TooManyRedirects MissingSchema InvalidSchema InvalidURL"
        " InvalidHeader ContentDecodingError UnrewindableBodyError RetryError",
        NETWORK: "ConnectionError",
        STATUS: "HTTPError",
    },
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
    "aiohttp": {
        CONNECTING: "ClientConnectorError",
        NOT_SENT: "ConnectionTimeoutError",
        INTERRUPTED: "ClientConnectionError ClientPayloadError",
        PERMANENT: "ClientConnectorCertificateError ServerFingerprintMismatch InvalidURL"
        " NonHttpUrlClientError RedirectClientError TooManyRedirects ContentTypeError",
        PROXY: "ClientHttpProxyError",
        STATUS: "ClientResponseError",
    },
    "openai": _MODEL_SDK,
    "anthropic": _MODEL_SDK,
    "botocore": {
        CONNECTING: "EndpointConnectionError ProxyConnectionError",
        NOT_SENT: "ConnectTimeoutError",
        INTERRUPTED: "ConnectionClosedError ReadTimeoutError ResponseStreamingError"
        " IncompleteReadError",
        PERMANENT: "ParamValidationError NoCredentialsError PartialCredentialsError NoRegionError",
        NETWORK: "SSLError",
        AWS: "ClientError",
    },
}
MEANINGS = {
    (package, name): meaning
    for package, names_by_meaning in _BY_PACKAGE.items()
    for meaning, names in names_by_meaning.items()
    for name in names.split()
}

#: Many errors do not keep their request, or forget a redirect. A frame of their traceback knows:
#: these are its variables for the request and for the earlier responses.
SENDERS = {
    ("aiohttp", "_request"): ("req", "history"),
    ("httpx", "_send_handling_redirects"): ("request", "history"),
    ("httpx2", "_send_handling_redirects"): ("request", "history"),
    ("requests", "send"): ("request", "history"),
    ("requests", "resolve_redirects"): ("req", "hist"),
    ("urllib", "open"): ("req", ""),
    ("urllib3", "urlopen"): ("", ""),
}

#: AWS reports these with status 400. Each maps to the status that says the same.
AWS_CODES = {
    "BandwidthLimitExceeded": 429,
    "EC2ThrottledException": 429,
    "LimitExceededException": 429,
    "PriorRequestNotComplete": 429,
    "ProvisionedThroughputExceededException": 429,
    "RequestLimitExceeded": 429,
    "RequestThrottled": 429,
    "RequestThrottledException": 429,
    "RequestTimeout": 408,
    "RequestTimeoutException": 408,
    "SlowDown": 429,
    "ThrottledException": 429,
    "Throttling": 429,
    "ThrottlingException": 429,
    "TooManyRequestsException": 429,
    "TransactionInProgressException": 429,
}

#: Parts of OpenSSL's reasons for a handshake that would fail the same way again.
TLS_MISMATCHES = ("CERTIFICATE", "UNKNOWN_CA", "VERSION", "PROTOCOL", "HANDSHAKE_FAILURE")
