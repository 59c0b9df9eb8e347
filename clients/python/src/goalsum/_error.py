import grpc


class Error(Exception):
    """A call that failed for good: it cannot succeed, or its retries are used up."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code.name})"
