"""What a download raises when the fault is in the replies, and not in the connection."""

from typing import Literal

Problem = Literal["changed", "range", "length", "status", "encoding", "digest"]


class DownloadError(Exception):
    """The body could not be put together. `status` is that of a reply that held no file."""

    __module__ = "relance"

    def __init__(self, problem: Problem, message: str, status: int | None = None) -> None:
        super().__init__(problem, message, status)
        self.problem, self.status = problem, status

    def __str__(self) -> str:
        return str(self.args[1])
