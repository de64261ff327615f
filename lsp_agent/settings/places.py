"""The table of places where instructions, skills, rules, hooks and MCP servers are found, ours and other agents'."""

import os
from pathlib import Path
from typing import Literal

import msgspec

from lsp_agent import storage

Kind = Literal["instructions", "skill", "command", "settings", "ignore", "mcp", "unused"]


class Place(msgspec.Struct, frozen=True):
    """A file, or a folder and a pattern for the files in it."""

    kind: Kind
    path: str  # from a folder of the project; for the user's own, from `~` or our CONFIG folder
    pattern: str = ""
    always: bool = True  # for instructions: whether a file that says nothing about when it applies always does
    replaced_by: str = ""  # a file beside it that is read instead, if it is there and not empty

    @property
    def is_users(self) -> bool:
        """Whether it holds for all of the user's projects."""
        return self.path.startswith(("~/", "CONFIG/"))

    def files(self, folder: Path) -> list[Path]:
        """Lists the files that are there. `folder` is the project's."""
        location = self.location(folder)
        if self.replaced_by:
            other = os.path.join(os.path.dirname(location), self.replaced_by)
            if os.path.isfile(other) and os.path.getsize(other):
                return [Path(other)]
        if not self.pattern:
            return [Path(location)] if os.path.isfile(location) else []
        return sorted(filter(os.path.isfile, Path(location).glob(self.pattern))) if os.path.isdir(location) else []

    def location(self, folder: Path) -> str:
        """Returns the absolute path of the file or folder. Most are absent, and making a `Path` is slow."""
        if not self.is_users:
            return os.path.join(folder, self.path)
        if self.path.startswith("CONFIG/"):
            return os.path.join(storage.home("config"), self.path.removeprefix("CONFIG/"))
        _, top, rest = self.path.split("/", 2)
        return os.path.join(os.environ.get(_HOMES.get(top, "")) or os.path.expanduser(f"~/{top}"), rest)


_HOMES = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}  # the variables that move these folders
# Instructions are sent in this order. Among skills, commands and a project's MCP servers, the first of a name wins.
PLACES = (
    Place("instructions", "CONFIG/memory.md"),
    Place("instructions", "~/.claude/CLAUDE.md"),
    Place("instructions", "~/.claude/rules", "**/*.md"),
    Place("instructions", "~/.codex/AGENTS.md", replaced_by="AGENTS.override.md"),
    Place("instructions", "AGENTS.md", replaced_by="AGENTS.override.md"),
    Place("instructions", "CLAUDE.md"),
    Place("instructions", ".claude/CLAUDE.md"),
    Place("instructions", ".claude/rules", "**/*.md"),
    Place("instructions", ".cursorrules"),
    Place("instructions", ".cursor/rules", "**/*.mdc", always=False),
    Place("instructions", ".github/copilot-instructions.md"),
    Place("instructions", ".github/instructions", "**/*.instructions.md", always=False),
    Place("instructions", "CLAUDE.local.md"),
    Place("skill", "CONFIG/skills", "*/SKILL.md"),
    Place("skill", "~/.agents/skills", "*/SKILL.md"),
    Place("skill", "~/.claude/skills", "*/SKILL.md"),
    Place("skill", ".lsp-agent/skills", "*/SKILL.md"),
    Place("skill", ".agents/skills", "*/SKILL.md"),
    Place("skill", ".claude/skills", "*/SKILL.md"),
    Place("skill", ".cursor/skills", "*/SKILL.md"),
    Place("skill", ".github/skills", "*/SKILL.md"),
    Place("command", "~/.claude/commands", "**/*.md"),
    Place("command", "~/.codex/prompts", "*.md"),
    Place("command", ".claude/commands", "**/*.md"),
    Place("command", ".cursor/commands", "*.md"),
    Place("command", ".github/prompts", "*.prompt.md"),
    Place("settings", "~/.claude/settings.json"),
    Place("settings", ".claude/settings.json"),
    Place("settings", ".claude/settings.local.json"),
    Place("settings", "~/.cursor/cli-config.json"),
    Place("settings", ".cursor/cli.json"),
    Place("ignore", ".cursorignore"),
    Place("ignore", ".aiignore"),
    Place("ignore", ".aiexclude"),
    Place("ignore", ".aiderignore"),
    Place("ignore", ".codeiumignore"),
    Place("ignore", ".geminiignore"),
    Place("mcp", ".mcp.json"),
    Place("mcp", ".cursor/mcp.json"),
    Place("mcp", ".vscode/mcp.json"),
    Place("unused", ".codex/config.toml"),
    Place("unused", ".codex/hooks.json"),
    Place("unused", ".codex/rules", "*.rules"),
    Place("unused", ".cursor/hooks.json"),
    Place("unused", ".github/hooks", "*.json"),
)


def places_of(*kinds: Kind) -> list[Place]:
    """Lists the places of some kinds, in the table's order."""
    return [place for place in PLACES if place.kind in kinds]
