"""What a server's error means: wait and try again, change the request, or give up."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from lsp_agent.errors import ContextOverflow, ErrorKind, ModelError
from lsp_agent.models.keys import masked
from lsp_agent.text.lines import well_formed

_OVERFLOW = (
    r"context[_ ](length|size|window|limit)[_ ]?(has been |is )?exceeded|exceed\w*[_ ].{0,60}context"
    r"|maximum (context|prompt) length|(prompt|input) (is )?too long|too (large|long) for (the |this )?model"
    r"|input token count.{0,40}exceeds|reduce the length of the (messages|prompt)|range of input length"
    r"|exceeded model token limit|(greater|longer|larger) than the (model's )?(context|maximum model) length"
    r"|context (the )?overflow|exceeds the (limit of \d+|maximum (allowed )?input length)"
    r"|length of all messages is too long"
)
_UNPAID = r"insufficient[_ ](quota|balance)|exceeded_current_quota|credit balance"
_RATE_LIMIT = r'rate.?limit|throttl|resource.exhausted|too many requests|"code": "?429\b'
_DAILY_LIMIT = r"per.?day|\b[TR]PD\b|\bdaily\b"
_OVER_RATE_LIMIT = r"request too large.{0,200}tokens per min"
_NO_SUCH_MODEL = (
    r"model_not_found|no such model|(unknown|invalid|not a valid) model|model identifier is invalid"
    r"|model.{0,80}(not found|not exist)|supported api model names"
)
_WRONG_KEY = r"API_KEY_INVALID|incorrect api key"  # Gemini and xAI say it with a 400
# Lasting faults that servers report with a 500.
_UNSUPPORTED = r"not supported|does not support|must alternate|requires --|\b(image|video|multimodal|vision)"
_SERVER_FAULT = (
    r"overloaded|server.?(had an )?error|api_error|internal|unavailable|time.?out|timed out|try again"
    r'|modelStreamError|"code": "?(408|5\d\d)\b'
)


class Transient(ModelError):
    """A failure after which the same request may well succeed."""

    def __init__(
        self, text: str, kind: ErrorKind, *, remedy: str = "Try again.", wait: float | None = None, retries: int = 7
    ) -> None:
        super().__init__(f"{text} {remedy}", kind=kind)
        self.text, self.wait, self.retries = text, wait, retries


class Stalled(Transient):
    """The server has sent nothing of the reply for too long."""

    def __init__(self, sender: str, seconds: float) -> None:
        super().__init__(f"{sender} sent nothing for {seconds:g} s.", "stalled", wait=0, retries=2)


class BadReply(Transient):
    """An empty, aborted or malformed reply. Each try is paid for, so there are few.

    `feedback` is told to the model with the next try, since the same request would often get the same reply.
    """

    def __init__(self, text: str, feedback: str = "") -> None:
        super().__init__(text, "bad_reply", remedy="Try again, or use another model.", wait=0, retries=2)
        self.feedback = feedback


class Rejected(ModelError):
    """The server objects to something in the request. `complaint` is its whole answer."""

    kind: ErrorKind | None = "bad_request"

    def __init__(self, text: str, complaint: str, kind: ErrorKind | None = None) -> None:
        super().__init__(text, kind=kind)
        self.complaint = complaint


class TooLarge(Rejected, ContextOverflow):
    """The request has too many bytes. Attachments are shrunk first, as compaction cannot do that."""

    kind = "overflow"


class Unauthorised(ModelError):
    """The key is missing, wrong or expired."""

    kind = "bad_key"


def http_failure(who: str, status: int, headers: Mapping[str, str], body: bytes, key_remedy: str) -> ModelError:
    """Classifies an HTTP answer that holds no reply."""
    complaint = body.decode(errors="replace")
    try:
        detail = error_text(json.loads(complaint))
    except (ValueError, RecursionError):
        detail = error_text(complaint)
    text = f"{who} answered {status}: {detail}." if detail else f"{who} answered {status}."
    if status in (401, 403) or _says(_WRONG_KEY, complaint):
        return Unauthorised(f"{text} {key_remedy}")
    if status == 402:
        return ModelError(text, kind="quota")
    limited = status == 429 or (status == 413 and _says(_RATE_LIMIT, complaint))
    if known := _by_wording(text, detail, complaint, limited):
        return known
    if status == 413 and not limited:
        return TooLarge(text, complaint)
    kind: ErrorKind = "rate_limit" if limited else "server"
    transient = limited or status in (408, 409) or status > 500 or (status == 500 and not _says(_UNSUPPORTED, detail))
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), transient):
        delay = re.search(r'"retryDelay":\s*"(\d+(\.\d+)?)s"', complaint)  # Gemini's
        return Transient(text, kind, wait=float(delay[1]) if delay else asked_wait(headers))
    if transient:
        return ModelError(text, kind=kind)
    if status == 404 or status < 400 or _says(_NO_SUCH_MODEL, complaint):
        return Rejected(f"{text} Check `model` and `base_url`.", complaint, "unknown_model")
    return Rejected(text, complaint)


def stream_failure(error: Any) -> ModelError:
    """Classifies an error that follows HTTP 200."""
    detail, complaint = error_text(error), json.dumps(error)
    text, limited = f"The model failed: {detail}.", _says(_RATE_LIMIT, complaint)
    if known := _by_wording(text, detail, complaint, limited):
        return known
    if limited:
        return Transient(text, "rate_limit")
    if _says(_SERVER_FAULT, complaint) and not _says(_UNSUPPORTED, text):
        return Transient(text, "server")
    return Rejected(text, complaint, "unknown_model" if _says(_NO_SUCH_MODEL, complaint) else None)


def _by_wording(text: str, detail: str, complaint: str, limited: bool) -> ModelError | None:
    """The failures that only their wording tells apart. `limited` says that a rate limit was hit."""
    # First, since these quote what the model wrote, which may hold any words.
    if _says(r"tool_use_failed|output_parse_failed|tool call validation failed|error parsing tool call", complaint):
        return bad_call(detail)
    if _says(_OVER_RATE_LIMIT, complaint):  # waiting cannot help: this one request is over the whole allowance
        error = ContextOverflow(f"{text} Send less, or raise the account's rate limit.", kind="rate_limit")
        limit = re.search(r"Limit:? (\d+)", complaint)
        error.limit = int(limit[1]) if limit else None
        return error
    if _says(_UNPAID, complaint):
        return ModelError(text, kind="quota")
    if limited and _says(_DAILY_LIMIT, complaint):
        return ModelError(f"{text} That is the day's quota. Try later, or use another model.", kind="quota")
    if not limited and _says(_OVERFLOW, complaint):
        return ContextOverflow(text)
    return None


def declined(reason: str) -> ModelError:
    """Returns the error for a model or a filter that refuses to answer."""
    text = f"The model declined to answer: {error_text(reason)}. Rephrase, or try another model."
    return ModelError(text, kind="declined")


def bad_call(reason: str) -> BadReply:
    """Returns the error for a tool call that could not be read, or that the server would not pass on."""
    feedback = (
        f"Your last tool call was not run: {reason}. Make it again, with arguments that fit the tool's schema. "
        "Call only the tools in your list; reach any other through CallTool, if you have it."
    )
    return BadReply(f"The model made a malformed tool call ({reason}).", feedback)


def empty_reply() -> BadReply:
    """Returns the error for a reply with neither an answer nor a call."""
    feedback = "Your last reply held no answer and no tool call. Please answer now, or go on with the task."
    return BadReply("The model's reply was empty.", feedback)


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds that the server asks us to wait before a retry."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    if "retry-after" not in headers:
        return None
    from email.utils import mktime_tz, parsedate_tz

    date = parsedate_tz(headers["retry-after"])
    return max(0, mktime_tz(date) - time.time()) if date else None


def error_text(error: Any) -> str:
    """Returns the message in a server's error, which each vendor nests in its own way. Keys are masked."""
    return " ".join(well_formed(masked(_message(error))).split())[:500].rstrip(".")


def _message(error: Any) -> str:
    if isinstance(error, list) and error:
        return _message(error[0])
    if not isinstance(error, dict):
        return str(error)
    inner = error.get("error") or error.get("message") or error.get("Message") or error.get("detail")
    text = _message(inner) if inner else str(error)
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and (raw := metadata.get("raw")):  # OpenRouter's own message says next to nothing
        try:
            cause = _message(json.loads(raw))
        except (TypeError, ValueError, RecursionError):
            cause = _message(raw)
        return f"{text} ({metadata.get('provider_name') or 'upstream'}: {cause})"
    return text


def _says(pattern: str, complaint: str) -> bool:
    return bool(re.search(pattern, complaint[:10_000], re.IGNORECASE))
