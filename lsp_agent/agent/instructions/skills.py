"""Skills: folders with a `SKILL.md`, of which the prompt holds only the name and the description."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from lsp_agent import storage
from lsp_agent.agent.instructions.front_matter import read_front_matter
from lsp_agent.errors import Refusal, explain
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.workspace import Workspace

_LONGEST_DESCRIPTION = 1024


class _Header(msgspec.Struct, rename="kebab"):
    description: Annotated[str, msgspec.Meta(min_length=1)]
    name: str | int = ""
    code_action: str | None = None
    disable_model_invocation: bool = False


class Skill(msgspec.Struct, frozen=True):
    name: str
    description: str
    folder: Path
    body: str
    code_action: str | None  # its title, if editors should offer it as one
    for_model: bool

    def prompt(self, arguments: str = "") -> str:
        body = self.body if "$ARGUMENTS" in self.body else f"{self.body}\n\n$ARGUMENTS"
        heading = f"Follow the skill {self.name}. The Skill tool reads the other files in {self.folder}."
        return f"{heading}\n\n{body.replace('$ARGUMENTS', arguments)}".rstrip()


class _File(NamedTuple):
    path: str
    within: Path | None  # the workspace, if it is one of the workspace's
    stamp: tuple[int, ...]


class Skills:
    """Code actions ask at every cursor move, so a file is read again only when it has changed."""

    def __init__(self, workspace: Workspace) -> None:
        root, home = workspace.root, Path.home()
        users = (storage.home("config"), home / ".agents", home / ".claude")
        projects = (root / ".lsp-agent", root / ".agents", root / ".claude")
        self._places = [(each / "skills", None) for each in users] + [(each / "skills", root) for each in projects]
        self._loaded: dict[_File, Skill | str] = {}  # or what is wrong with it
        self._told: set[str] = set()

    def all(self) -> dict[str, Skill]:
        """Where names clash, the first place's wins."""
        self._loaded = {file: self._loaded.get(file) or _load(Path(file.path), file.within) for file in self._files()}
        found: dict[str, Skill] = {}
        for skill in self._loaded.values():
            if isinstance(skill, Skill):
                found.setdefault(skill.name, skill)
        return found

    def new_problems(self) -> list[str]:
        self.all()
        new = [problem for problem in self._loaded.values() if isinstance(problem, str) and problem not in self._told]
        self._told.update(new)
        return new

    async def close(self) -> None:
        pass

    def _files(self) -> Iterator[_File]:
        for place, within in self._places:
            with suppress(OSError):
                for name in sorted(os.listdir(place)):
                    with suppress(OSError):
                        status = os.stat(path := os.path.join(place, name, "SKILL.md"))
                        yield _File(
                            path, within, (status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)
                        )


def _load(file: Path, within: Path | None) -> Skill | str:
    try:
        header, body = read_front_matter(file, _Header, within=within)
    except (Refusal, OSError) as error:
        return well_formed(f"The skill {file} is skipped: {explain(error)}")
    words = re.findall(r"[\w-]+", str(header.name or file.parent.name))  # it has to serve as a command
    return Skill(
        name="-".join(words)[:64],
        description=" ".join(header.description.split())[:_LONGEST_DESCRIPTION],
        folder=file.parent.resolve(),
        body=body,
        code_action=header.code_action,
        for_model=not header.disable_model_invocation,
    )
