"""Finds skills and custom commands. The system prompt holds only the name and the description of each."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from lsp_agent.agent.instructions.front_matter import listed_tools, read_front_matter, unknown_keys
from lsp_agent.agent.instructions.templates import Template, fill
from lsp_agent.errors import AgentError, Refusal, UsageError, explain
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.permissions.validation import validate_rule
from lsp_agent.settings.other_agents.claude_code import our_rule
from lsp_agent.settings.other_agents.setup_file import SetupFile
from lsp_agent.settings.places import Place, places_of
from lsp_agent.text.lines import clipped, one_line
from lsp_agent.workspace.workspace import Workspace

_LONGEST_DESCRIPTION = 1024
_COSMETIC_KEYS = ("license", "metadata", "version", "author", "tags", "category", "id", "compatibility")


class _Header(msgspec.Struct, rename="kebab"):
    description: str | list[str] = ""
    when_to_use: str | list[str] = ""
    name: str | int = ""
    code_action: str | None = None
    disable_model_invocation: bool = False
    argument_hint: object = ""
    arguments: object = ""
    disallowed_tools: str | list[str] = ""


class Skill(msgspec.Struct, frozen=True):
    """A folder with a `SKILL.md`, or a command, which is a single file."""

    name: str
    description: str
    file: Path
    body: str
    code_action: str | None  # its title, if editors should offer it as one
    for_model: bool
    usage: str
    argument_names: tuple[str, ...]
    project: Path
    deny: tuple[str, ...]  # rules for the rest of the turn that uses it

    @property
    def folder(self) -> Path | None:
        """Where its other files are. A command has none."""
        return self.file.parent.resolve() if self.file.name == "SKILL.md" else None

    def invoke(self, arguments: str = "") -> Template:
        """Returns what the model is told when it is used."""
        variables = {"CLAUDE_SKILL_DIR": str(self.file.parent.resolve()), "CLAUDE_PROJECT_DIR": str(self.project)}
        filled = fill(self.body, arguments, self.argument_names, variables)
        if self.folder is None:
            return Template(filled.pieces, self.deny)
        heading = f"Follow the skill {self.name}. The Skill tool reads the other files in {self.folder}.\n\n"
        return Template((heading, *filled.pieces), self.deny)


class _File(NamedTuple):
    path: Path
    place: Place
    stamp: tuple[int, ...]


class Skills:
    """A workspace's skills and commands. Code actions ask at every cursor move, so only changed files are read."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._loaded: dict[_File, tuple[Skill | None, SetupFile]] = {}
        self._by_name: dict[str, Skill] | None = None
        self._told: set[str] = set()

    def all(self) -> dict[str, Skill]:
        """Returns them by name. Where names clash, the first place's wins."""
        self._loaded = {file: self._loaded.get(file) or _load(file, self._root) for file in self._files()}
        found: dict[str, Skill] = {}
        for skill, _ in self._loaded.values():
            if skill:
                found.setdefault(skill.name, skill)
        self._by_name = found
        return found

    def last_seen(self) -> dict[str, Skill]:
        """Returns what `all` last found, without looking at the disk again."""
        return self.all() if self._by_name is None else self._by_name

    def commands(self) -> dict[str, Skill]:
        """Returns them by each name that starts one. Claude Code goes by a skill's folder, whatever its `name`."""
        skills = self.all()
        claudes = (skill for skill in skills.values() if skill.folder and skill.file.parts[-4] == ".claude")
        return {_as_command(skill.file.parent.name): skill for skill in claudes} | skills

    def files(self) -> list[SetupFile]:
        """Says what became of each file."""
        self.all()
        return [file for _, file in self._loaded.values()]

    def new_problems(self, tools: Collection[str]) -> list[str]:
        """Returns a notice for each broken file or guard that has not had one. `tools` are all that there are."""
        self.all()
        problems = [problem for skill, file in self._loaded.values() for problem in _problems(skill, file, tools)]
        new = [problem for problem in problems if problem not in self._told]
        self._told.update(new)
        return new

    async def close(self) -> None:
        """Does nothing, since no file stays open."""

    def _files(self) -> Iterator[_File]:
        for place in places_of("skill", "command"):
            for path in place.files(self._root):
                with suppress(OSError):
                    status = os.stat(path)
                    yield _File(path, place, (status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns))


def _load(file: _File, root: Path) -> tuple[Skill | None, SetupFile]:
    path, is_skill = file.path, file.place.kind == "skill"
    report = SetupFile(path, file.place.kind)
    try:
        if is_secret(path.resolve()):
            raise Refusal("it is a link to a secret file")
        header, body = read_front_matter(path, _Header, within=None if file.place.is_users else root, required=False)
        if not (body or header.description):
            raise Refusal("it is empty")
        deny = tuple(our_rule(entry, root) or entry for entry in listed_tools(header.disallowed_tools))
        for rule in deny:
            validate_rule(rule)
        report.not_understood = [key for key in unknown_keys(path, _Header) if key not in _COSMETIC_KEYS]
    except (AgentError, OSError) as error:
        report.problem = explain(error)
        return None, report
    if is_skill:
        name = _as_command(str(header.name or path.parent.name))
    else:  # a command in a subfolder is FOLDER:NAME
        *folders, last = path.relative_to(file.place.location(root)).parts
        name = ":".join(map(_as_command, [*folders, last.removesuffix(".md").removesuffix(".prompt")]))
    description = one_line(f"{_as_text(header.description)} {_as_text(header.when_to_use)}")[:_LONGEST_DESCRIPTION]
    skill = Skill(
        name=name,
        description=description or clipped(body.partition("\n")[0].lstrip("# "), 100),
        file=path,
        body=body,
        code_action=header.code_action,
        for_model=not header.disable_model_invocation and bool(is_skill or description),
        usage=_as_text(header.argument_hint) or "[ARGUMENTS]",
        argument_names=tuple(re.findall(r"\w+", _as_text(header.arguments))),
        project=root,
        deny=deny,
    )
    return skill, report


def _problems(skill: Skill | None, file: SetupFile, tools: Collection[str]) -> Iterator[str]:
    name = f"The {file.kind} {file.path}"
    if file.problem:
        yield f"{name} is skipped: {file.problem}"
    if "hooks" in file.not_understood:
        yield f"{name} has hooks, which will not run. Move them to your settings."
    for rule in skill.deny if skill else ():
        try:
            validate_rule(rule, tools=tools)
        except UsageError as error:
            yield f"{name} has a mistake in `disallowed-tools`. {error}"


def _as_command(name: str) -> str:
    return "-".join(re.findall(r"[\w-]+", name))[:64]


def _as_text(value: object) -> str:
    """YAML takes `[message]` for a list."""
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)
