"""A server's workspace edit, as changes to the draft."""

from collections.abc import Iterator
from pathlib import Path

from lsp_agent.checks.backends.lsp.connection import Json
from lsp_agent.checks.python.exports import stranded
from lsp_agent.errors import Refusal
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.lines import split_lines
from lsp_agent.text.positions import Position, TextEdit, splice, width
from lsp_agent.workspace.disk.uris import real_path_of
from lsp_agent.workspace.view import Stage, View


def joined(edits: list[Json | None]) -> Json:
    """Joins several servers' edits for one rename. A file that an earlier one edits is left to it."""
    steps: list[Json] = []
    for edit in filter(None, edits):
        taken = set(paths_of({"documentChanges": steps}))
        steps += [step for step in steps_of(edit) if taken.isdisjoint(paths_of({"documentChanges": [step]}))]
    return {"documentChanges": steps}


def paths_of(edit: Json) -> list[Path]:
    """Returns the files that an edit changes."""
    uris = (
        place[key]
        for step in steps_of(edit)
        for place in (step, step.get("textDocument", {}))
        for key in ("uri", "oldUri", "newUri")
        if key in place
    )
    return sorted(set(map(_path, uris)))


def with_exports(rename: Json, view: View, old: str, new: str) -> Json:
    """Adds to a server's edit that renames `old` the same for Python's `__all__`, which ty passes over."""
    trial, steps = Stage(view.workspace, dict(view.draft)), list(steps_of(rename))
    apply_edit(trial, rename)
    for path, row, start, name, _ in reversed(stranded(paths_of(rename), view.find, trial.find)):
        if name == old:
            ends = {"start": start, "end": start + width(old, "utf-16")}
            span = {end: {"line": row, "character": character} for end, character in ends.items()}
            steps.append({"textDocument": {"uri": path.as_uri()}, "edits": [{"range": span, "newText": new}]})
    return {"documentChanges": steps}


def apply_edit(stage: Stage, edit: Json) -> None:
    """Makes an edit in the draft."""
    for step in steps_of(edit):
        match step.get("kind"):
            case "create":
                if stage.find(_path(step["uri"])) is None:
                    stage.create(_path(step["uri"]), "")
            case "rename":
                stage.move(_path(step["oldUri"]), _path(step["newUri"]))
            case "delete":
                stage.delete(_path(step["uri"]))
            case _:
                path = _path(step["textDocument"]["uri"])
                stage.write(path, edited(stage.read(path), step["edits"]))


def edited(text: str, edits: list[Json]) -> str:
    """Returns `text` after LSP text edits."""
    lines = split_lines(text)
    ordered = sorted(
        (TextEdit(Position(**e["range"]["start"]), Position(**e["range"]["end"]), e["newText"]) for e in edits),
        key=lambda edit: (edit.start, edit.end),
    )
    for edit in reversed(ordered):
        splice(lines, edit, "utf-16")
    return with_endings_of(text, "".join(lines))


def steps_of(edit: Json) -> Iterator[Json]:
    """Yields an edit's changes to each document, in whichever of LSP's two forms it has them."""
    if edit.get("documentChanges"):
        yield from edit["documentChanges"]
    else:
        for uri, edits in (edit.get("changes") or {}).items():
            yield {"textDocument": {"uri": uri}, "edits": edits}


def _path(uri: str) -> Path:
    if (path := real_path_of(uri)) is None:
        raise Refusal(f"The server wants to edit {uri}, which is not a file.")
    return path
