"""Serves the reference over goalsum's proto, so that service latency compares like for like.

It has what a load generator needs: `GetModel`, and `Score` over sentences with no options.
"""

import argparse
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import torch

from .model import Model
from .protocol import messages, services
from .streaming import Scored, Stream

MAX_STREAMS = 256


class Summarizer(services.SummarizerServicer):  # type: ignore[misc,name-defined]
    def __init__(self, model: Model) -> None:
        self.model = model
        # One window at a time: PyTorch gives each every core, and more would only contend.
        self.device = threading.Lock()

    def GetModel(self, request: Any, context: Any) -> Any:
        model = self.model
        columns = zip(model.labels, model.goals, model.thresholds, model.alignments, strict=True)
        return messages.GetModelResponse(
            labels=[
                messages.Label(name=name, goal=goal, threshold=float(at), alignment=alignment)
                for name, goal, at, alignment in columns
            ],
            description="the Python reference",
            max_tokens=model.max_tokens,
            stride=model.stride,
            device=str(model.encoder.device),
            device_description=f"PyTorch {torch.__version__}",
            precision="f32",
        )

    def Score(self, requests: Iterator[Any], context: Any) -> Iterator[Any]:
        context.send_initial_metadata(())
        stream, started = Stream(self.model), time.perf_counter()
        for request in requests:
            if request.text or request.options.ByteSize():
                context.abort(grpc.StatusCode.UNIMPLEMENTED, "the reference takes sentences only")
            for sentence in request.sentences:
                with self.device:
                    final = stream.push(sentence)
                if final:
                    yield self.response(final)
        with self.device:
            final = stream.end()
        totals = messages.Totals(
            sentences=stream.sentences,
            windows=stream.windows,
            tokens=stream.tokens,
            seconds=time.perf_counter() - started,
        )
        yield self.response(final, totals)

    def response(self, final: list[Scored], totals: Any = None) -> Any:
        sentences = [
            messages.ScoredSentence(
                index=one.index,
                scores=one.scores.tolist(),
                goals=self.model.select(one.scores),
                split=one.split,
            )
            for one in final
        ]
        return messages.ScoreResponse(sentences=sentences, totals=totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder written by `goalsum export`")
    parser.add_argument("--listen", default="127.0.0.1:50052", help="default: %(default)s")
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N] (default: cpu)")
    parser.add_argument("--stride", help="N or P%% (default: the model's)")
    args = parser.parse_args()
    model = Model(args.model, args.stride, args.device)

    # grpcio would otherwise share a port in use with whoever has it.
    server = grpc.server(ThreadPoolExecutor(MAX_STREAMS), options=[("grpc.so_reuseport", 0)])
    services.add_SummarizerServicer_to_server(Summarizer(model), server)
    try:
        port = server.add_insecure_port(args.listen)
    except RuntimeError as error:
        raise SystemExit(f"cannot listen on {args.listen}") from error
    server.start()
    print(f"listening on {args.listen.rpartition(':')[0]}:{port}", file=sys.stderr, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
