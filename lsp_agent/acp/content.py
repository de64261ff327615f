"""Turns the protocol's content blocks into a prompt, and our text and diffs into its content."""

from base64 import b64decode
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from acp.schema import (
    EmbeddedResourceContentBlock,
    ImageContentBlock,
    ResourceContentBlock,
    TextContentBlock,
    TextResourceContents,
)
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from lsp_agent.acp.client import Json
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Attachment
from lsp_agent.service.requests.prompt import Prompt
from lsp_agent.text.lines import fenced
from lsp_agent.workspace.disk.uris import real_path_of
from lsp_agent.workspace.workspace import Workspace


def prompt_of(blocks: Iterable[Any], workspace: Workspace) -> Prompt:
    """Builds a prompt. A link to a file becomes an `@path`, and embedded text is quoted after the user's words."""
    words: list[str] = []
    quoted: list[str] = []
    images: list[Attachment] = []
    for block in blocks:
        match block:
            case TextContentBlock():
                words.append(block.text)
            case ResourceContentBlock():
                path = real_path_of(block.uri)
                words.append(f' @"{workspace.name(path)}" ' if path else f" {block.uri} ")
            case EmbeddedResourceContentBlock(resource=TextResourceContents() as resource):
                path = real_path_of(resource.uri)
                name = workspace.name(path) if path else resource.uri
                words.append(f" {name} ")
                quoted.append(f"From {name}:\n{fenced(resource.text)}")
            case ImageContentBlock():
                images.append(Attachment("image", block.mime_type, b64decode(block.data)))
            case _:
                raise UsageError("Only text, files of text and images can be sent. Remove the other attachments.")
    text = "".join(words).strip()
    if not (text or images):
        raise UsageError("The message is empty.")
    return Prompt(text, tuple(images), quoted=tuple(quoted))


def text_content(markdown: str) -> Json:
    """Makes text to show in a tool call."""
    return {"type": "content", "content": {"type": "text", "text": markdown}}


def diff_content(path: Path, old: str | None, new: str) -> Json:
    """Makes a diff to show in a tool call. An `old` of None stands for a new file."""
    return {"type": "diff", "path": str(path), "oldText": old, "newText": new}


def hunks_content(diff: str, workspace: Workspace) -> list[Json]:
    """Makes one diff for each hunk of a unified diff."""
    try:
        files = PatchSet(diff)
    except UnidiffParseError:
        return [text_content(fenced(diff))]
    content = []
    for file in files:
        for hunk in file:
            old = None if file.source_file == "/dev/null" else "".join(line.value for line in hunk.source_lines())
            new = "".join(line.value for line in hunk.target_lines())
            content.append(diff_content(workspace.root / file.path, old, new))
    return content
