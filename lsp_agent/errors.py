"""The one error hierarchy. Each message is meant to be read: it names the cause and the remedy."""

import errno
import logging
from typing import Literal

# Why a model could not be used. A front end chooses its remedy by this, never by the message.
ErrorKind = Literal[
    "no_model",  # none is configured
    "no_key",
    "bad_key",  # wrong, expired, or without access
    "unknown_model",  # or an unknown provider, or a wrong address
    "rate_limit",
    "quota",  # the credit, or the day's allowance, is used up
    "overflow",
    "network",
    "stalled",
    "server",  # the server failed or is overloaded
    "declined",  # the model or a content filter refused to answer
    "bad_reply",  # empty, aborted or malformed
    "bad_request",
]


class AgentError(Exception):
    """Something that the user or the model can put right."""

    kind: ErrorKind | None = None

    def __init__(self, *args: object, kind: ErrorKind | None = None) -> None:
        super().__init__(*args)
        if kind:
            self.kind = kind


class UsageError(AgentError):
    """A wrong argument or setting."""


class Refusal(AgentError):
    """A read or an edit that cannot be done as asked. Nothing has changed."""


class NotAllowed(Refusal):
    """A rule, the mode or the user has said no to a call. `reason` says why, without the `advice` for the model."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"Not allowed: {reason}. {advice}".rstrip())
        self.reason = reason


class ModelError(AgentError):
    """The model could not be reached, or did not answer."""

    kind: ErrorKind | None = "server"


class ContextOverflow(ModelError):
    """The request was larger than the model's context window, or than a rate limit lets one request be."""

    kind: ErrorKind | None = "overflow"
    limit: int | None = None  # in tokens, where the server named it


def is_internal(error: BaseException) -> bool:
    """Whether an error is a fault in lsp-agent, and not something that the user or the system caused."""
    if isinstance(error, OSError) and error.strerror:
        return error.errno == errno.EBADF
    return not isinstance(error, AgentError)


def explain(error: BaseException) -> str:
    """Turns an error into a message. One that is our own fault is logged with its traceback, and names the log."""
    if isinstance(error, AgentError):
        return str(error)
    logger = logging.getLogger("lsp_agent")
    if isinstance(error, OSError) and not is_internal(error):
        logger.info("The system refused a call", exc_info=error)
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
    logger.error("Internal error", exc_info=error)
    message = f"internal error, please report it: {type(error).__name__}: {error}"
    files = [handler.baseFilename for handler in logger.handlers if isinstance(handler, logging.FileHandler)]
    return f"{message} (the traceback is in {files[0]})" if files else message
