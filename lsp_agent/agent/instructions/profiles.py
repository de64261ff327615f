"""Agent profiles: Markdown files that give a subagent its prompt, model, tools and limits."""

from contextlib import suppress
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.agent.instructions.front_matter import listed_tools, read_front_matter
from lsp_agent.errors import AgentError, Refusal, explain
from lsp_agent.permissions.validation import validate_rule
from lsp_agent.settings.schema import Reasoning


class _Named(msgspec.Struct):
    name: str


class _Header(msgspec.Struct, rename="camel"):
    model: str = ""
    effort: Reasoning | None = None
    tools: str | list[str] | None = None
    disallowed_tools: str | list[str] = ""
    permission_mode: str = ""
    deny: list[str] = []


class Profile(msgspec.Struct, frozen=True):
    """A subagent's prompt, model and limits. It can only take away from what the parent may do."""

    prompt: str = ""
    model: str | None = None
    effort: Reasoning | None = None
    tools: tuple[str, ...] | None = None
    disallowed_tools: tuple[str, ...] = ()
    read_only: bool = False
    deny: tuple[str, ...] = ()


_BUILT_IN = {
    "general-purpose": Profile(),
    "fork": Profile(),
    "explore": Profile("Find out what is asked, and change nothing.", read_only=True),
}


def profile_files(root: Path) -> dict[str, tuple[Path, Path | None]]:
    """Finds each profile's file, and the folder that confines it, by its own name and its front matter's."""
    users = [(storage.home("config"), None), (Path.home() / ".claude", None)]
    files: dict[str, tuple[Path, Path | None]] = {}
    for folder, within in [*users, (root / ".lsp-agent", root), (root / ".claude", root)]:
        for file in sorted(folder.glob("agents/*.md")):
            files.setdefault(file.stem.casefold(), (file, within))
            with suppress(AgentError, OSError):
                files.setdefault(read_front_matter(file, _Named, within=within)[0].name.casefold(), (file, within))
    return files


def find_profile(name: str, root: Path) -> Profile:
    """Loads a profile. The user's come first, then the project's, then ours."""
    files = profile_files(root)
    if (name := name.casefold()) in files:
        return _load(*files[name])
    if name not in _BUILT_IN:
        raise Refusal(f"There is no such profile. The profiles are {', '.join({**_BUILT_IN, **files})}.")
    return _BUILT_IN[name]


def _load(file: Path, within: Path | None) -> Profile:
    try:
        header, prompt = read_front_matter(file, _Header, within=within)
        disallowed = listed_tools(header.disallowed_tools)
        deny = (*header.deny, *(entry for entry in disallowed if "(" in entry or "*" in entry))
        for rule in deny:
            validate_rule(rule)
    except (AgentError, OSError) as error:
        raise Refusal(f"The profile {file} cannot be used: {explain(error)}") from error
    is_ours = "/" in header.model or header.model == "local"  # not `inherit`, or another program's alias
    tools = listed_tools("*" if header.tools is None else header.tools)
    return Profile(
        prompt=prompt,
        model=header.model if is_ours else None,
        effort=header.effort,
        tools=None if "*" in tools else tools,
        disallowed_tools=tuple(entry for entry in disallowed if entry not in deny),
        read_only=header.permission_mode == "plan",
        deny=deny,
    )
