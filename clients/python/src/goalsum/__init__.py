"""What company reports say on each of the 17 Sustainable Development Goals.

`summarize`, `score` and `classify` run the engine here and give DataFrames. `Client` and
`AsyncClient` call a running `goalsum serve`.
"""

from ._async_client import AsyncClient
from ._client import Client
from ._error import Error
from ._frames import classify, score, summarize
from ._replicas import Tls
from ._results import (
    Answer,
    Classification,
    Evidence,
    Extract,
    Label,
    Model,
    Passage,
    Report,
    Sentence,
    Summary,
)
from ._server import Server

__all__ = [
    "Answer",
    "AsyncClient",
    "Classification",
    "Client",
    "Error",
    "Evidence",
    "Extract",
    "Label",
    "Model",
    "Passage",
    "Report",
    "Sentence",
    "Server",
    "Summary",
    "Tls",
    "classify",
    "score",
    "summarize",
]
