"""Runs an exchange to its end, on one replica after another if need be."""

import logging
import random
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, Generic

import grpc
from google.protobuf.message import Message
from grpc import StatusCode

from ._error import Error
from ._exchanges import Exchange, Result
from ._replicas import Replica

FIRST_WAIT = 0.1
LONGEST_WAIT = 5.0
WORTH_RETRYING = {
    StatusCode.UNAVAILABLE,
    StatusCode.RESOURCE_EXHAUSTED,
    # What a proxy makes of a replica that dies under it.
    StatusCode.INTERNAL,
    StatusCode.UNKNOWN,
    StatusCode.CANCELLED,
}
# A replica of another model refuses a resume point, and one without BART an `Answer` call. It would
# do so again, but the next one may not.
ELSEWHERE_ONLY = StatusCode.FAILED_PRECONDITION

log = logging.getLogger("goalsum")


class Call(Generic[Result]):
    def __init__(
        self,
        exchange: Exchange[Result],
        replicas: Sequence[Replica],
        retries: int,
        timeout: float | None,
        metadata: Sequence[tuple[str, str]],
    ) -> None:
        self._exchange, self._replicas, self._retries = exchange, replicas, retries
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._metadata = tuple(metadata)
        self._stream: Any = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._why_stopped: BaseException | None = None

    def results(self) -> Generator[Result, None, None]:
        with closing(self.batches()) as batches:
            for batch in batches:
                yield from batch

    def batches(self) -> Generator[list[Result], None, None]:
        """Each response's results."""
        for _ in self._exchange.rounds():
            yield from self._round()

    def _round(self) -> Generator[list[Result], None, None]:
        attempt = failures = refusals = 0
        while True:
            replica, has_progressed = self._replicas[attempt % len(self._replicas)], False
            try:
                with replica.channel() as channel, closing(self._attempt(channel)) as batches:
                    for batch in filter(None, batches):
                        has_progressed, failures = True, 0
                        yield batch
                return
            except Error as error:
                failure = Error(error.code, f"{replica.address}: {error.message}")
            if self._why_stopped:
                raise self._why_stopped
            attempt, failures = attempt + 1, failures + 1
            # The server also gives up on a stream whose reader or source has paused for long.
            has_paused = has_progressed and failure.code == StatusCode.DEADLINE_EXCEEDED
            refusals = refusals + 1 if failure.code == ELSEWHERE_ONLY else 0
            may_pass = has_paused or failure.code in WORTH_RETRYING
            wait = self._wait(failures)
            if wait is None or not (may_pass or 0 < refusals < len(self._replicas)):
                raise failure
            log.warning("%s; trying again", failure)
            self._stopped.wait(wait)

    def stop(self, why: BaseException | None = None) -> None:
        """Makes the call raise. Any thread may do this."""
        with self._lock:
            self._why_stopped = self._why_stopped or why or Error(StatusCode.CANCELLED, "stopped")
            self._stopped.set()
            if self._stream:
                self._stream.cancel()

    def _wait(self, failures: int) -> float | None:
        """The seconds before the next attempt, if there is to be one."""
        rounds, tried = divmod(failures, len(self._replicas))
        wait = 0 if tried else min(FIRST_WAIT * 2 ** min(rounds - 1, 32), LONGEST_WAIT)
        wait *= random.uniform(0.5, 1)
        is_late = self._deadline is not None and time.monotonic() + wait >= self._deadline
        return None if is_late or rounds > self._retries else wait

    def _attempt(self, channel: grpc.Channel) -> Generator[list[Result], None, None]:
        exchange = self._exchange
        # On the wire, a unary call is a stream of one message each way.
        method: Any = channel.stream_stream(
            f"/goalsum.v1.Summarizer/{exchange.method}",
            request_serializer=lambda request: request.SerializeToString(),
            response_deserializer=exchange.response.FromString,
        )
        timeout = None if self._deadline is None else self._deadline - time.monotonic()
        with self._lock:
            if self._why_stopped:
                raise self._why_stopped
            requests = self._guarded(exchange.requests())
            stream = self._stream = method(requests, timeout, self._metadata)
        try:
            for response in stream:
                yield exchange.receive(response)
        except grpc.RpcError:
            if not exchange.is_complete:
                raise Error(stream.code(), stream.details()) from None
        finally:
            stream.cancel()
        if exchange.knows_its_end and not exchange.is_complete:
            raise Error(StatusCode.UNAVAILABLE, "the stream ended before its results did")

    def _guarded(self, requests: Iterator[Message]) -> Iterator[Message]:
        """Runs on gRPC's sending thread, from where a source's failure must reach the caller."""
        while True:
            try:
                request = next(requests, None)
            except BaseException as failure:
                return self.stop(failure)
            if request is None:
                return
            yield request
