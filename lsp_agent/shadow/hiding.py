"""Keeps hidden files from a confined program: the mechanism covers them if it can, or else the copy leaves them out."""

from collections.abc import Sequence
from pathlib import Path

from lsp_agent.shadow.confinement.rules import Mechanism
from lsp_agent.shadow.contents.files import ShadowFiles
from lsp_agent.shadow.layout import is_object_store
from lsp_agent.shadow.scanner import Scanner
from lsp_agent.shadow.visit import Visit
from lsp_agent.workspace.disk.entries import Entry


def paths_to_cover(mechanism: Mechanism, visit: Visit, files: ShadowFiles) -> dict[Path, Path | None]:
    """Returns the real paths and their copies that the mechanism must hide, each with its stand-in if it has one."""
    hidden = dict(visit.hidden)
    if mechanism.hides_within_writable:
        for path, stand_in in visit.hidden.items():
            if files.has_own_copy(path) and (mechanism.can_mount or not stand_in):
                hidden[files.place(path)] = stand_in
    return hidden


def stand_ins_to_copy(mechanism: Mechanism | None, visits: Sequence[Visit]) -> dict[Path, Path]:
    """Returns the stand-ins that the copy must hold itself, because they cannot be mounted."""
    if not mechanism or mechanism.can_mount:
        return {}
    return {path: stand_in for visit in visits for path, stand_in in visit.hidden.items() if stand_in}


def replaced_files(
    mechanism: Mechanism | None, visits: Sequence[Visit], files: ShadowFiles
) -> dict[Path, Entry | None]:
    """Returns what the copy holds in place of hidden files while confined programs run: a stand-in, or nothing."""
    replaced: dict[Path, Entry | None] = {}
    if mechanism and not mechanism.hides_within_writable:  # Landlock cannot hide a file in a folder that it opens
        hidden = {path for visit in visits for path in visit.hidden if not is_object_store(str(path))}
        for path in filter(files.has_own_copy, hidden):
            names = Scanner(path, watch=False).scan(is_object_store).files if path.is_dir() else [str(path)]
            replaced |= dict.fromkeys(map(Path, names))
    for path, stand_in in stand_ins_to_copy(mechanism, visits).items():
        if stand_in.is_file():
            replaced[path] = Entry(stand_in.read_bytes())
    return replaced
