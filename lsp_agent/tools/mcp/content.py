"""What a server sends, as text and attachments."""

import base64
import json
from typing import TYPE_CHECKING

from lsp_agent.agent.calls.tool import Context
from lsp_agent.models.messages import Attachment
from lsp_agent.workspace.disk.media import LARGEST_ATTACHMENT, media_type

if TYPE_CHECKING:
    import mcp_types as types

_MOST_ATTACHMENTS = 20


def result_text(result: "types.CallToolResult", context: Context) -> str:
    """Returns a call's result as text, and attaches its images to the call."""
    parts = [_block(block, context) for block in result.content]
    if result.structured_content is not None and not _repeats(result.structured_content, parts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "[The result is empty.]"


def _repeats(data: object, texts: list[str]) -> bool:
    """Whether the texts only repeat the structured data.

    Servers often send the same as text, as JSON or bare, and the SDKs wrap a plain value in a one-key object.
    """
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    values = [_as_json(text) for text in texts]
    said = [texts, values, *([texts[0], values[0]] if len(texts) == 1 else [])]
    return bool(texts) and (data in values or any(form in said for form in forms))


def _as_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def resource_text(resource: "types.TextResourceContents | types.BlobResourceContents", context: Context) -> str:
    """Returns a resource as text, or attaches it to the call."""
    if hasattr(resource, "text"):
        return resource.text
    return _binary(resource.uri, resource.mime_type, resource.blob, context)


def _block(block: "types.ContentBlock", context: Context) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource":
        return resource_text(block.resource, context)
    if block.type == "resource_link":
        return f"[A link for ReadMcpResource: {block.uri} ({block.name})]"
    return _binary(f"The {block.type}", block.mime_type, block.data, context)


def _binary(name: str, claimed: str | None, encoded: str, context: Context) -> str:
    """Attaches binary content, and returns a line about it.

    Its kind is judged by its bytes, since a provider refuses a whole request over one mislabelled image.
    """
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"[{name} is left out: it is not valid base64.]"
    if not (kind := media_type(data[:2048])):
        text = data.decode(errors="replace")
        is_text = "\0" not in text and "\ufffd" not in text
        return text if is_text else f"[{name} is left out: {claimed or 'binary data'}, {len(data):,} bytes.]"
    size = len(data) + sum(len(each.data) for each in context.attachments)
    if size > LARGEST_ATTACHMENT or len(context.attachments) >= _MOST_ATTACHMENTS:
        return (
            f"[{name} is left out: a result holds {_MOST_ATTACHMENTS} files and {LARGEST_ATTACHMENT >> 20} MB at most.]"
        )
    context.attachments.append(Attachment(context.tool, kind, data))
    return f"[{name} is attached ({kind}, {len(data):,} bytes).]"
