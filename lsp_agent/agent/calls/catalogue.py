"""The tools of a task, found by name."""

import pkgutil
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Context, Tool
from lsp_agent.errors import UsageError
from lsp_agent.permissions.rules import MCP_PREFIX, names_tool
from lsp_agent.settings.schema import Settings

_import = cache(pkgutil.resolve_name)


class Provided(msgspec.Struct, frozen=True):
    """Tools from outside, such as the user's own or a server's.

    One named `PREFIX*` stands in for tools that are not known yet. It is listed but never described, and it is found
    under any unknown name with that prefix, which it then reads from `context.tool`.
    """

    tools: Mapping[str, Tool[Any]]
    eager: bool = True  # described in a conversation's first request, if they are known by then
    label: str = ""  # stands for them all in the list of tools that are only named


class Catalogue(msgspec.Struct, frozen=True, dict=True):
    """A set of tools, with their other names and the ones that every request describes."""

    tools: Mapping[str, Tool[Any] | str]  # one given as `module:attribute` is imported only when it is needed
    core: Sequence[str]  # described in every request
    aliases: Mapping[str, str]
    shell: str = ""  # the function that runs the user's own commands
    providers: Sequence[Callable[[Any], Awaitable[None]]] = ()  # each gets an `AgentContext`, and may add tools
    eager: Sequence[str] = ()
    labels: Mapping[str, str] = {}
    direct: bool = True  # False where the model is to find and call the tools from a script alone

    @property
    def names(self) -> list[str]:
        """The name of every tool."""
        return list(self.tools)

    @property
    def deferred(self) -> list[str]:
        """The tools that a request only names."""
        return [name for name in self.tools if name not in self.core]

    @cached_property
    def wildcards(self) -> list[str]:
        """The `PREFIX*` entries, which stand for tools that are not known yet."""
        return [name for name in self.tools if name.endswith("*")]

    @cached_property
    def listing(self) -> list[str]:
        """The tools as the model is told of them: by name, or by their group's label."""
        return list(dict.fromkeys(self.labels.get(name, name) for name in (self.tools if self.direct else self.core)))

    def find(self, name: str) -> Tool[Any] | None:
        """Looks a tool up by its name or an alias, in any case."""
        known = self._spellings.get(name.casefold(), "")
        if known in self.tools:
            return self[known]
        wildcard = next((each for each in self.wildcards if names_tool(each, name)), None)
        return replace(self[wildcard], name=name) if wildcard else None

    def __getitem__(self, name: str) -> Tool[Any]:
        entry = self.tools[name]
        found: Tool[Any] = _import(entry) if isinstance(entry, str) else entry
        return found

    def extended(self, more: Provided) -> "Catalogue":
        """Adds tools from outside. None takes the place of one that is here."""
        added = {name: each for name, each in more.tools.items() if name.casefold() not in self._spellings}
        eager = [*self.eager, *added] if more.eager else self.eager
        labels = dict.fromkeys(added, more.label) if more.label else {}
        return replace(self, tools={**self.tools, **added}, eager=eager, labels={**self.labels, **labels})

    def narrowed(self, allowed: Collection[str] | None, disallowed: Collection[str] = ()) -> "Catalogue":
        """Keeps only the allowed tools. If they were chosen by name, or ToolSearch is gone, all are described."""
        kept = (set(self.tools) if allowed is None else self.meant(allowed)) - self.meant(disallowed)
        tools = {name: entry for name, entry in self.tools.items() if name in kept}
        core = self.core if allowed is None and "ToolSearch" in kept else [n for n in tools if n not in self.wildcards]
        return replace(
            self, tools=tools, core=[n for n in core if n in tools], eager=[n for n in self.eager if n in tools]
        )

    def promoted(self, names: Collection[str]) -> "Catalogue":
        """Has these tools described in every request too."""
        wanted = self.meant(names).difference(self.wildcards)
        return replace(self, core=[*self.core, *(name for name in self.deferred if name in wanted)]) if wanted else self

    def meant(self, names: Collection[str]) -> set[str]:
        """Returns the tools' own names for these aliases and patterns.

        A name that is merely unknown may be an outside tool's; one that is nearly ours is a typing error.
        """
        matched: set[str] = set()
        for name in names:
            if "*" in name or name.casefold().startswith(MCP_PREFIX):
                matched.update(each for each in self.tools if names_tool(name, each))
            elif name.casefold() not in self._spellings:
                import difflib

                if nearest := difflib.get_close_matches(name.casefold(), self._spellings, n=1, cutoff=0.85):
                    raise UsageError(f"There is no tool `{name}`. Did you mean `{self._spellings[nearest[0]]}`?")
        return matched | {self._spellings.get(name.casefold(), name) for name in names}

    async def run_command(self, context: Context, command: str) -> tuple[int, str]:
        """Runs a command that the user gave, and returns its exit status and output."""
        status, output = await _import(self.shell)(context, command)
        return status, output

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {
            **{alias.casefold(): name for alias, name in self.aliases.items()},
            **{n.casefold(): n for n in self.tools},
        }


class Toolset:
    """A session's tools: the built-in ones and those provided since, less what the settings leave out."""

    def __init__(self, built_in: Catalogue) -> None:
        self.built_in = built_in
        self._provided: dict[str, Provided] = {}
        self._settings = Settings()
        self.everything = self.offered = built_in

    def configure(self, settings: Settings) -> None:
        """Works out which tools these settings offer."""
        everything = self.built_in
        for more in self._provided.values():
            everything = everything.extended(more)
        toolbox = everything.meant([*settings.tools, *settings.ask_tools])
        if settings.programs:
            toolbox.add("Program")
        if settings.codemode or settings.codemode_only:
            toolbox.add("Codemode")
        allowed = () if settings.no_tools else settings.allowed_tools  # None allows all
        self.offered = everything.narrowed(allowed and [*allowed, *toolbox], settings.disallowed_tools).promoted(
            toolbox
        )
        if settings.codemode_only and "Codemode" in self.offered.tools:
            self.offered = replace(self.offered, core=["Codemode"], eager=(), direct=False)
        self.everything, self._settings = everything, settings

    def provide(self, source: str, more: Provided) -> None:
        """Replaces what `source` provided before. The model hears of new tools with its next request."""
        self._provided[source] = more
        self.configure(self._settings)
