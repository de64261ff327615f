"""Says what became of each file of instructions, skills, rules, hooks and MCP servers, for `doctor` and `trust`."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.instructions.instructions import instruction_files
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.errors import UsageError
from lsp_agent.permissions.validation import validate_rule
from lsp_agent.settings.load import Configuration
from lsp_agent.settings.mcp import project_servers_files
from lsp_agent.settings.other_agents.imports import unused_files
from lsp_agent.settings.other_agents.setup_file import SetupFile, summary_of
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_MOST_LISTED = 3  # files of one folder that are simply used, before they are counted instead


class SetupEntry(msgspec.Struct, frozen=True):
    """One line of the report."""

    name: str
    state: Literal["used", "waiting for trust", "not understood"]
    detail: str
    skipped: tuple[str, ...] = ()  # the keys and entries that are not understood
    blocks: bool = False  # a task asks before it starts

    def __str__(self) -> str:
        skipped = f". Not understood: {'; '.join(self.skipped)}" if self.skipped else ""
        return f"{self.name}: {self.state} ({self.detail}){skipped}"


def setup_report(workspace: Workspace, configuration: Configuration, tools: Collection[str]) -> list[SetupEntry]:
    """Reads each file, and starts nothing. `tools` are the names that rules may use."""
    from lsp_agent.tools.mcp.config import describe_servers_file

    root = workspace.root
    servers = project_servers_files(root, other_agents=configuration.settings.other_agents)
    files = [
        *instruction_files(View(workspace)),
        *Skills(workspace).files(),
        *(_with_rules_checked(file, tools, root) for file in configuration.imported),
        *(describe_servers_file(file, root) for file in servers),
        *unused_files(root),
    ]
    entries: list[SetupEntry] = []
    for (kind, folder), group in groupby(files, lambda file: (file.kind, _folder_of(file))):
        together = list(group)
        plain = [file for file in together if not (file.problem or file.not_understood)]
        if len(plain) > _MOST_LISTED and kind in ("skill", "command"):
            entries.append(SetupEntry(f"{_name(folder, root)}/", "used", count_of(len(plain), kind)))
            together = [file for file in together if file not in plain]
        entries += [entry for file in together for entry in _entries(file, root, configuration.trusted)]
    return entries


def _entries(file: SetupFile, root: Path, trusted: bool) -> Iterator[SetupEntry]:
    name, skipped = _name(file.path, root), tuple(dict.fromkeys(file.not_understood))
    if file.problem:
        yield SetupEntry(name, "not understood", file.problem, blocks=file.may_deny)
        return
    used = file.always | file.once_trusted if trusted else file.always
    waiting = {} if trusted else file.once_trusted
    if waiting:
        yield SetupEntry(name, "waiting for trust", summary_of(waiting), () if used else skipped, file.may_deny)
    if used or not waiting:
        detail = {
            "ignore": "the agent may not read the files that it lists",
            "settings": summary_of(used) or "no rule or hook",
        }
        yield SetupEntry(name, "used", detail.get(file.kind) or summary_of(used) or file.kind, skipped, file.may_deny)


def _with_rules_checked(file: SetupFile, tools: Collection[str], root: Path) -> SetupFile:
    remarks = list(file.not_understood)
    for key, rules in (file.always | file.once_trusted).items():
        for rule in rules if key in ("allow", "ask", "deny") else ():
            try:
                validate_rule(rule, allows=key == "allow", tools=tools, roots=[root])
            except UsageError:
                remarks.append(f"permissions.{key}: {rule} matches nothing here")
    return replace(file, not_understood=remarks)


def _folder_of(file: SetupFile) -> Path:
    return file.path.parents[1 if file.kind == "skill" else 0]


def _name(path: Path, root: Path) -> str:
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)
