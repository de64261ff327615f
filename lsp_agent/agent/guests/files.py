"""Keeps a guest's shadow and the draft in step, and serves the files that it asks for through the protocol."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.gate.commands.returning import Protected, bring_back
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process import children
from lsp_agent.shadow.contents.limits import MOST_NAMED
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.text.lines import split_lines, well_formed
from lsp_agent.workspace.checkpoints.checkpoints import Checkpoints
from lsp_agent.workspace.disk.entries import Entry, text_of
from lsp_agent.workspace.disk.files import LARGEST_FILE, Form, has_foreign_bytes

_READ = f"""
import sys
data = open(sys.argv[1], "rb").read({LARGEST_FILE} + 1)
sys.exit(1) if len(data) > {LARGEST_FILE} else sys.stdout.buffer.write(data)
"""
_WRITE = """
import os, sys
data = sys.stdin.buffer.read()
os.makedirs(os.path.dirname(sys.argv[1]) or ".", exist_ok=True)
with open(sys.argv[1], "wb") as file:
    file.write(data)
"""


class GuestFiles:
    """The workspace as a guest has it. Paths from the guest are the shadow's."""

    def __init__(self, turn: Turn, gate: Gate, shadow: Shadow) -> None:
        self._turn, self._gate, self._shadow = turn, gate, shadow

    async def collect(self, protected: Protected = "ask") -> None:
        """Merges what the guest has changed on its disk into the draft. Both it and the user hear what was left out."""
        async with self._shadow.catching_up:
            for changes in await self._shadow.collect():
                for note in await bring_back(self._turn, changes, protected, for_model=False):
                    self._turn.frontend.emit(Notice(note))
                    self._turn.conversation.tell(note)

    async def read(self, name: str, line: int | None, limit: int | None) -> str | None:
        """Returns a file's lines as `Read` would allow and mask them. None is no file."""
        view, spelled = self._turn.view, str(self._shadow.original(Path(name)))
        await self._gate.consent.permit("Read", Effects(spelled, reads=[spelled]))
        path = view.resolve(spelled)
        if view.workspace.root_of(path):
            data = await self._in_shadow(_READ, path)
            text = None if data is None else text_of(Entry(data))
        else:
            text = view.find(path)
        if text is None:
            return None
        text = await self._turn.session.resource(Secrets).mask(well_formed(text))
        return "".join(split_lines(text)[max((line or 1) - 1, 0) :][:limit])

    async def write(self, name: str, text: str) -> None:
        """Gives a file this text, in its own encoding. Raises `Refusal` where `Write` would be denied."""
        view, spelled = self._turn.view, str(self._shadow.original(Path(name)))
        path, effects = view.resolve(spelled), Effects(spelled, edits=[spelled])
        self._gate.require_unmasked(text)
        if not view.workspace.root_of(path):  # the shadow has no copy of it
            await self._gate.consent.permit("Write", effects)
            await view.edit(lambda stage: stage.write(path, text))
            return
        decision = self._gate.consent.decide("Write", effects)
        if decision.outcome == "deny":  # any question comes with `collect`
            raise Refusal(f"Not allowed: {decision.reason}.")
        entry = view.entry(path)
        if entry and entry.decoded and has_foreign_bytes(entry.decoded[0]):
            raise Refusal(f"{name} is not UTF-8, so writing all of it as text would damage it.")
        data = Entry.of_text(text, entry.decoded[1] if entry and entry.decoded else Form()).data
        if await self._in_shadow(_WRITE, path, data) is None:
            raise Refusal(f"{name} could not be written.")

    async def _in_shadow(self, script: str, path: Path, input: bytes = b"") -> bytes | None:
        """Runs a script on a file, from inside the shadow. Returns its output, or None if it fails.

        Going through the draft would rewrite the shadow's files, and some guests write the same file at that moment.
        """
        root = self._turn.view.workspace.root_of(path)
        assert root
        command = [sys.executable, "-I", "-S", "-c", script, str(path.relative_to(root))]
        child = await self._shadow.spawn(command, cwd=root, confined=False, stdin=PIPE)
        try:
            output, _ = await child.communicate(input)
            return output if child.returncode == 0 else None
        finally:
            await children.end(child)


@asynccontextmanager
async def watching_real_files(turn: Turn, guest: str) -> AsyncIterator[None]:
    """Reports the real files that change meanwhile, where a guest can write to them by their paths.

    They are not taken into the task's change, or a reject would undo what the user saved with another program.
    """
    checkout = turn.draft.checkout
    checkpoints = checkout.resources.get(Checkpoints)
    checkpoint = await checkpoints.take()
    try:
        yield
    finally:
        accepted = checkout.review.undo_stack.changed_since(checkpoint.began, but_for=None)
        step = await checkpoints.changes_since(checkpoint, checkout.review.editor, not_ours=accepted)
        if names := sorted(map(checkout.workspace.name, [*step.back, *step.ignored, *map(Path, step.irreversible)])):
            more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
            turn.frontend.emit(
                Notice(
                    f"Your real files changed while {guest} worked: {', '.join(names[:MOST_NAMED])}{more}. Unless that "
                    "was you, it wrote outside its copy. That is not in the proposal, and reject will not undo it."
                )
            )
