"""Loads a patch that was made elsewhere, such as in CI, as a proposal to review."""

import codecs
import re
from pathlib import Path

import webencodings

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Began
from lsp_agent.errors import Refusal, UsageError
from lsp_agent.text.edits.patch import parse_patch
from lsp_agent.tools.files.apply_patch import apply_operations, apply_patch, effects_of
from lsp_agent.tools.files.git_apply import git_patch_of, stage_outcome
from lsp_agent.workspace.disk.files import read_bytes
from lsp_agent.workspace.workspace import repository_of

# A patch that was saved again with CRLF or as UTF-16 does not match. Its bytes are no longer those that git wrote.
_AS_GIT_WROTE_IT = re.compile(rb"^diff --git [^\r\n]+\n", re.MULTILINE)
_PADDED = re.compile(rb"^diff --git [^\r\n]+ \r?\n", re.MULTILINE)


async def load_patch(session: Session, path: Path, frontend: Frontend) -> Result:
    """Loads a patch file as a checked proposal.

    It passes the gate as a model's patch would, since whoever made it is no more to be trusted.
    """
    try:
        found = read_bytes(path)
        if found is None:
            raise Refusal(f"{path} does not exist.")
    except Refusal as refusal:
        raise UsageError(f"The patch cannot be loaded: {refusal}") from refusal
    data = found[0].removeprefix(codecs.BOM_UTF8)
    if _PADDED.search(data):  # which of the spaces belong to the change cannot be told
        raise UsageError("The patch's lines end in added spaces, as when copied from a terminal. Save the file itself.")
    root = session.workspace.root
    top = repository_of(root) or root  # git's paths start there

    task = Task("", f"Patch {path.name}")

    async def work(turn: Turn) -> str:
        turn.journal.append(Began(task.title))
        if not data.strip():
            return "The patch is empty."
        await (_load_exactly if _AS_GIT_WROTE_IT.search(data) else _load_as_text)(turn, data, top)
        await turn.draft.check()
        return ""

    return await take_turn(session, task, frontend, work)


async def _load_exactly(turn: Turn, data: bytes, top: Path) -> None:
    workspace = turn.view.workspace
    whole = data if data.endswith(b"\n") else data + b"\n"  # copying and pasting drops the last line's end
    async with git_patch_of(workspace, whole) as patch:
        paths = {name: top / name for name in await patch.names()}
        effects = Effects(", ".join(map(workspace.name, paths.values())), edits=list(map(str, paths.values())))
        await Consent(turn).permit(apply_patch.name, effects)
        outcome = await patch.outcome(paths)
    await turn.view.edit(lambda stage: stage_outcome(stage, outcome))


async def _load_as_text(turn: Turn, data: bytes, top: Path) -> None:
    try:
        text = webencodings.decode(data, "utf-8", "surrogateescape")[0]
        operations = parse_patch(text.replace("\ufeff", ""))
    except (Refusal, UnicodeDecodeError) as error:
        raise UsageError(f"The patch cannot be loaded: {error}") from error
    if "diff --git " in text:
        for operation in operations:
            operation.path = str(top / operation.path)
            operation.move_to = operation.move_to and str(top / operation.move_to)
    await Consent(turn).permit(apply_patch.name, effects_of(operations))
    await turn.view.edit(lambda stage: apply_operations(stage, operations))
