"""The ApplyPatch tool."""

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.edits.chunks import apply_chunks
from lsp_agent.text.edits.patch import Operation, parse_patch
from lsp_agent.text.lines import to_lf
from lsp_agent.tools.files.lookalikes import read_or_suggest
from lsp_agent.workspace.model_edits import vetted
from lsp_agent.workspace.view import Stage


class Arguments(msgspec.Struct):
    patch: str


def effects_of(operations: list[Operation]) -> Effects:
    """Declares every file that the operations touch as edited."""
    names = [name for operation in operations for name in (operation.path, operation.move_to) if name]
    return Effects(", ".join(names), edits=names)


@tool("ApplyPatch", effects=lambda args: effects_of(parse_patch(args.patch)))
async def apply_patch(args: Arguments, context: Context) -> str:
    """Adds, changes, moves and deletes files, all or none. Takes a unified diff, or `*** Begin Patch`, operations, and
    `*** End Patch`. The operations are `*** Add File: PATH` with `+` lines; `*** Delete File: PATH`; and
    `*** Update File: PATH`, an optional `*** Move to: PATH`, then chunks. A chunk starts with `@@`, or with `@@ LINE`
    for a line that comes before it, and its lines start with a space, `-` or `+`."""
    return await context.view.edit(lambda stage: apply_operations(stage, parse_patch(args.patch)))


def apply_operations(stage: Stage, operations: list[Operation]) -> str:
    """Applies the operations in order, and returns a line about each."""
    done = []
    for operation in operations:
        try:
            done.append(_apply(stage, operation))
        except Refusal as refusal:
            which = "" if str(refusal).startswith(f"{operation.path} ") else f"{operation.path}: "
            raise Refusal(f"No file was changed. {which}{refusal}") from None
    return "\n".join(done)


def _apply(stage: Stage, operation: Operation) -> str:
    if (operation.kind == "delete" or operation.move_to) and (done := _move_or_delete_whole(stage, operation)):
        return done
    done = _apply_to_text(stage, operation)
    if operation.executable is not None:
        path = stage.resolve(operation.move_to or operation.path)
        if entry := stage.entry(path):
            mode = (entry.mode or 0o644) & ~0o111
            if operation.executable:
                mode |= (mode & 0o444) >> 2  # for whoever may read it
            stage.merge(path, entry, replace(entry, mode=mode))
    return done


def _move_or_delete_whole(stage: Stage, operation: Operation) -> str | None:
    """Moves or deletes a binary file, or a symlink itself. Returns None for any other file."""
    spelled = stage.workspace.spelled(operation.path)
    path = stage.resolve(str(spelled.parent)) / spelled.name
    entry = stage.entry(path)
    if entry is None or entry.decoded:
        return None
    if operation.move_to:
        target = stage.resolve(operation.move_to)
        if operation.chunks:
            raise Refusal(f"It is a {entry.description}, which a patch can move but not change.")
        if stage.entry(target):
            raise Refusal(f"{operation.move_to} already exists.")
        stage.merge(target, None, entry)
        stage.draft[target] = replace(stage.draft[target], moved_from=str(path))
    stage.merge(path, entry, None)
    return f"Moved {operation.path} to {operation.move_to}." if operation.move_to else f"Deleted {operation.path}."


def _apply_to_text(stage: Stage, operation: Operation) -> str:
    path = stage.resolve(operation.path)
    from_nothing = bool(operation.chunks) and all(chunk.hint == 0 and not chunk.old for chunk in operation.chunks)
    if operation.kind == "add" or (from_nothing and not operation.move_to and stage.find(path) is None):
        text, deleted = apply_chunks("", operation.chunks), stage.live(path)
        stage.create(path, vetted(path, deleted or "", with_endings_of(deleted, text) if deleted else text))
        return f"Added {operation.path}."
    old = read_or_suggest(stage, path)
    text = apply_chunks(to_lf(old), operation.chunks)  # before a deletion too, to refuse a diff of some other text
    if operation.kind == "delete":
        stage.delete(path)
        return f"Deleted {operation.path}."
    text = vetted(path, old, with_endings_of(old, text))
    target = stage.resolve(operation.move_to or operation.path)
    if (text, target) == (old, path) and operation.executable is None:
        raise Refusal("The patch changes nothing in it.")
    stage.write(path, text)
    if target == path:
        return f"Updated {operation.path}."
    stage.move(path, target)
    return f"Moved {operation.path} to {operation.move_to}."
