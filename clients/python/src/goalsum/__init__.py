"""A client of `goalsum serve`, which scores a report's sentences against the 17 SDGs."""

from ._async_client import AsyncClient
from ._client import Client
from ._error import Error
from ._replicas import Tls
from ._results import Answer, Extract, Label, Model, Report, Sentence, Summary
from ._server import Server

__all__ = [
    "Answer",
    "AsyncClient",
    "Client",
    "Error",
    "Extract",
    "Label",
    "Model",
    "Report",
    "Sentence",
    "Server",
    "Summary",
    "Tls",
]
