"""Tools that users write as plain functions."""

import asyncio
import inspect
import json
import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, get_type_hints, overload

import msgspec

from lsp_agent.agent.calls.catalogue import Catalogue, Provided
from lsp_agent.agent.calls.tool import Context, Effects, Tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import AgentError, Refusal, UsageError
from lsp_agent.models.messages import Notice
from lsp_agent.workspace.workspace import Workspace

Function = Callable[..., Any]


@overload
def tool(function: Function, /) -> Tool[Any]: ...
@overload
def tool(*, effects: Literal["reads", "acts"] = "acts") -> Callable[[Function], Tool[Any]]: ...
def tool(function: Function | None = None, /, *, effects: str = "acts") -> Tool[Any] | Callable[[Function], Tool[Any]]:
    """Makes a tool of a typed function with a docstring. Each call asks, unless it declares that it only reads."""
    if effects not in ("reads", "acts"):
        raise UsageError(f'A tool\'s effects are "reads" or "acts", not {effects!r}.')
    return _define(function, effects) if function else lambda given: _define(given, effects)


def _define(function: Function, effects: str) -> Tool[Any]:
    name, parameters = function.__name__, inspect.signature(function).parameters
    types = get_type_hints(function, include_extras=True)
    if not (description := inspect.getdoc(function)) or parameters.keys() - types.keys():
        raise UsageError(f"The tool {name} needs a docstring, and a type for each parameter.")
    fields: list[Any] = [
        (key, types[key])
        if each.default is each.empty
        else (key, types[key], msgspec.field(default_factory=lambda d=each.default: d))  # type: ignore[misc]
        for key, each in parameters.items()
    ]

    async def run(args: msgspec.Struct, context: Context) -> str:
        given = msgspec.structs.asdict(args)
        try:
            if inspect.iscoroutinefunction(function):
                value = await function(**given)
            else:
                value = await asyncio.to_thread(function, **given)
        except (Exception, SystemExit) as error:
            raise Refusal(f"{name} raised {type(error).__name__}: {error}") from error
        return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)

    def effects_of(args: msgspec.Struct) -> Effects:
        subject = json.dumps(msgspec.structs.asdict(args), default=str, ensure_ascii=False)
        return Effects(subject, acts=effects == "acts")

    made: Tool[Any] = Tool(name, description, msgspec.defstruct("Arguments", fields, kw_only=True), run, effects_of)
    try:
        _ = made.spec
    except TypeError as error:
        raise UsageError(f"The tool {name} has a parameter that JSON cannot hold: {error}") from error
    return made


def require_own_names(tools: Iterable[Tool[Any]], built_in: Catalogue) -> None:
    """Refuses a tool with a built-in one's name. That one would be offered in its place, and may do much more."""
    for each in tools:
        if taken := built_in.find(each.name):
            raise UsageError(f"The name `{each.name}` stands for the built-in tool {taken.name}. Rename your function.")


class _Loaded:
    """Each file's tools, kept until the file changes."""

    def __init__(self, workspace: Workspace) -> None:
        self.files: dict[tuple[Path, int], list[Tool[Any]]] = {}

    async def close(self) -> None:
        pass


async def provide_custom_tools(context: AgentContext, folders: list[Path], built_in: Catalogue) -> None:
    """Loads the tools in the `*.py` files of `folders`, and offers them."""
    loaded = context.resource(_Loaded).files
    stamps = [
        (file, file.stat().st_mtime_ns) for folder in folders for file in sorted(folder.glob("*.py")) if file.is_file()
    ]
    for stamp in (stamp for stamp in stamps if stamp not in loaded):
        try:
            names = await asyncio.to_thread(runpy.run_path, str(stamp[0]))
            loaded[stamp] = [value for value in names.values() if isinstance(value, Tool)]
            require_own_names(loaded[stamp], built_in)
        except (Exception, SystemExit) as error:
            context.frontend.emit(Notice(f"The tool file {stamp[0]} is skipped: {_cause(error)}"))
            loaded[stamp] = []
    context.provide("files", Provided({each.name: each for stamp in stamps for each in loaded[stamp]}))


def _cause(error: BaseException) -> str:
    if "cannot contain null bytes" in str(error):
        return "it may be UTF-16, which Python cannot run. Save it as UTF-8."
    return str(error) if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
