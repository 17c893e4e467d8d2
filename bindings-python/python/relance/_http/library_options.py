"""The options of the libraries' own clients, for type checkers. A test keeps the names in step."""

import ssl
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .rules import ClientOptions


class HttpxOptions(ClientOptions, total=False):
    auth: Any
    base_url: Any
    cert: Any
    cookies: Any
    default_encoding: str | Callable[[bytes], str | None]
    event_hooks: Mapping[str, list[Callable[..., Any]]] | None
    follow_redirects: bool
    headers: Any
    http1: bool
    http2: bool
    limits: Any
    max_redirects: int
    mounts: Mapping[str, Any] | None
    params: Any
    proxy: Any
    timeout: Any
    transport: Any
    trust_env: bool
    verify: ssl.SSLContext | str | bool


class AdapterOptions(ClientOptions, total=False):
    max_retries: Any
    pool_block: bool
    pool_connections: int
    pool_maxsize: int


class AiohttpOptions(ClientOptions, total=False):
    auth: Any
    auto_decompress: bool
    conn_timeout: float | None
    connector: Any
    connector_owner: bool
    cookie_jar: Any
    cookies: Any
    fallback_charset_resolver: Callable[..., str]
    headers: Any
    json_serialize: Callable[[Any], str]
    json_serialize_bytes: Callable[[Any], bytes] | None
    loop: Any
    max_field_size: int
    max_headers: int
    max_line_size: int
    middlewares: Sequence[Callable[..., Any]]
    proxy: Any
    proxy_auth: Any
    raise_for_status: bool | Callable[..., Any]
    read_bufsize: int
    read_timeout: float
    request_class: type
    requote_redirect_url: bool
    response_class: type
    skip_auto_headers: Iterable[str] | None
    ssl_shutdown_timeout: float | None
    timeout: Any
    trace_configs: list[Any] | None
    trust_env: bool
    version: Any
    ws_response_class: type
