"""The servers that a client may use: their channels and credentials."""

import ipaddress
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import grpc

CHANNEL_OPTIONS = [
    # Otherwise channels to one address share a connection.
    ("grpc.use_local_subchannel_pool", 1),
    # A name with several addresses, such as a headless service's, spreads its calls over them.
    ("grpc.lb_policy_name", "round_robin"),
    # A frozen replica closes no connection, so only an unanswered ping shows it.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # By default, a replica that has come back may be left alone for two minutes.
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # By default a name is looked up again only after 30 s, by when a call's retries are used up.
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    # A whole report's results come in one message, which the server's limits bound.
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),
]


@dataclass(frozen=True, kw_only=True)
class Tls:
    """PEM files. Without `ca` the usual public roots are trusted; the other two make TLS mutual."""

    ca: str | os.PathLike[str] | None = None
    client_cert: str | os.PathLike[str] | None = None
    client_key: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if bool(self.client_cert) != bool(self.client_key):
            raise ValueError("mutual TLS needs both the client's certificate and its key")


class Replica:
    """Lends each call a connection to itself, and keeps it for the next.

    Traefik has one buffer for all that a connection sends. A long document keeps that full, and
    would hold up every call beside it.
    """

    def __init__(self, address: str, tls: Tls | None) -> None:
        self.address = address
        self._connect = _connector(address, tls)
        self._channels: list[grpc.Channel] = []
        self._idle: list[grpc.Channel] = []
        self._lock = threading.Lock()
        self._is_closed = False

    @contextmanager
    def channel(self) -> Iterator[grpc.Channel]:
        with self._lock:
            if self._is_closed:
                raise ValueError("the client is closed")
            if self._idle:
                channel = self._idle.pop()
            else:
                self._channels.append(channel := self._connect())
        try:
            yield channel
        finally:
            self._idle.append(channel)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for channel in self._channels:
            channel.close()


class Replicas:
    def __init__(self, servers: str | Sequence[str], tls: Tls | None) -> None:
        addresses = servers.split(",") if isinstance(servers, str) else servers
        self._replicas = [Replica(address.strip(), tls) for address in addresses]
        if not self._replicas:
            raise ValueError("a client needs at least one server")
        self._calls = itertools.count()

    def in_turn(self) -> list[Replica]:
        """All of them, starting one further on for each call."""
        first = next(self._calls) % len(self._replicas)
        return self._replicas[first:] + self._replicas[:first]

    def close(self) -> None:
        for replica in self._replicas:
            replica.close()


def _connector(address: str, tls: Tls | None) -> Callable[[], grpc.Channel]:
    scheme, _, target = address.removesuffix("/").rpartition("://")
    if scheme not in ("", "http", "https") or not target or "/" in target:
        raise ValueError(f"{address!r} is not HOST:PORT, http://HOST:PORT or https://HOST:PORT")
    if scheme == "http" and tls:
        raise ValueError(f"{address} asks for no TLS, but `tls` is given")
    # gRPC follows `http_proxy` even to this machine, where the proxy would look for its own.
    options = [*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not _is_loopback(target)))]
    if scheme != "https" and not tls:
        return lambda: grpc.insecure_channel(target, options)
    tls = tls or Tls(
        ca=os.environ.get("GOALSUM_TLS_CA"),
        client_cert=os.environ.get("GOALSUM_TLS_CLIENT_CERT"),
        client_key=os.environ.get("GOALSUM_TLS_CLIENT_KEY"),
    )
    files = (tls.ca, tls.client_key, tls.client_cert)
    credentials = grpc.ssl_channel_credentials(
        *(Path(f).read_bytes() if f else None for f in files)
    )
    return lambda: grpc.secure_channel(target, credentials, options)


def _is_loopback(target: str) -> bool:
    host = (urlsplit(f"//{target}").hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
