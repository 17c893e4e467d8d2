"""A GET that the client buffers. It costs nothing until its body breaks."""

from typing import Any

from .body import AsyncTransfer, BlockingTransfer, Chunks, Wire

_PARTIAL = "_relance_partial"


def note(error: BaseException, wire: Wire, response: Any, chunks: list[bytes]) -> None:
    """Leaves what a read had decoded on the error that ended it, for `take_over`."""
    if isinstance(error, Exception):
        vars(error)[_PARTIAL] = wire, response, chunks


def take_over(exchange: Any, sender: Any) -> Any:
    """Has the exchange go on from where its body broke, and gives the transfer, if it can.

    `sender.send` is what sends each attempt.
    """
    wire, response, chunks = vars(exchange.error).pop(_PARTIAL, (None, None, ()))
    # Two attempts in flight cannot share the bytes.
    if not chunks or exchange.request.method != "GET" or exchange.plan.hedge:
        return None
    held, kind = Chunks(), AsyncTransfer if exchange.is_async else BlockingTransfer
    transfer: Any = kind(wire, "buffer", True, held, exchange.request, sender.send)
    machine, content = transfer.machine, b"".join(chunks)
    if not transfer.can_resume(response):
        return None
    if len(content) > (machine.expected() or len(content)):
        return None
    held.append(machine.take(content))

    def outcome(response: Any) -> Any:
        if not transfer.is_whole:
            return response
        held.response._content, held.response._content_consumed = b"".join(held), True
        return held.response

    def read(response: Any) -> Any:
        transfer.read(response)
        return outcome(response)

    async def read_async(response: Any) -> Any:
        await transfer.read(response)
        return outcome(response)

    sender.send, exchange.read = transfer.send, read_async if exchange.is_async else read
    return transfer
