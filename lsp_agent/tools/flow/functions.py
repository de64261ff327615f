"""Functions of one argument that the model writes once, and that anyone can then call."""

import itertools
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from lsp_agent import storage
from lsp_agent.agent.calls.catalogue import Provided
from lsp_agent.agent.calls.tool import Effects, Tool, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.workspace.workspace import Workspace

_VERSION = 1


class Function(msgspec.Struct):
    code: Annotated[str, msgspec.Meta(description="py, pyuv: defines f(x). sh: a script that takes $1")]
    language: Literal["py", "pyuv", "sh"] = "py"
    description: str = ""
    name: Annotated[str, msgspec.Meta(pattern=r"^\w{0,40}$")] = ""

    def call(self, argument: str) -> tuple[str, dict[str, Any]]:
        """Returns the tool call that applies it to `argument`, an expression in its own language."""
        if self.language == "sh":
            return "Bash", {"command": f"f() {{\n{self.code}\n}}\nf {argument}"}
        return "Python", {"script": f"{self.code}\n\nif (result := f({argument}\n)) is not None:\n    print(result)\n"}


class Call(msgspec.Struct):
    argument: Annotated[str, msgspec.Meta(description="An expression")]


def functions_file(workspace: Workspace) -> Path:
    """Returns the file that stores a workspace's functions."""
    return workspace.state / "functions.json"


def saved_functions(workspace: Workspace) -> dict[str, Function]:
    """Loads a workspace's functions, by name."""
    path = functions_file(workspace)
    return storage.load(path, dict[str, Function], _VERSION) if path.exists() else {}


@tool("SaveFunction", effects=lambda args: Effects(args.code, acts=True))
async def save_function(args: Function, context: AgentContext) -> str:
    """Saves a function of one argument, which the user and you can call later. For pyuv, list its dependencies in a
    `# /// script` block."""
    if args.language != "sh":
        _require_f(args.code)
    workspace = context.view.workspace
    saved = saved_functions(workspace)
    name = f"f_{args.name}" if args.name else next(f"f{n}" for n in itertools.count() if f"f{n}" not in saved)
    storage.write_private(functions_file(workspace), storage.encode({**saved, name: args}, _VERSION))
    provide_functions(context)
    return f"Saved. The user calls it with /{name} ARGUMENT, and you as the tool {name}."


def provide_functions(context: AgentContext) -> None:
    """Offers each saved function as a tool."""
    tools = {name: _as_tool(name, function) for name, function in saved_functions(context.home).items()}
    context.provide("functions", Provided(tools, eager=False))


def _as_tool(name: str, function: Function) -> Tool[Call]:
    async def run(args: Call, context: AgentContext) -> str:
        return await context.use(*function.call(args.argument))  # and so is judged as that call

    description = f"A saved {function.language} function. {function.description}"
    return Tool(name, description, Call, run, lambda args: Effects(args.argument, alone=True))


def _require_f(code: str) -> None:
    import symtable

    try:
        names = symtable.symtable(code, "function", "exec").get_identifiers()
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"The code is not valid Python: {error}") from error
    if "f" not in names:
        raise Refusal("The code must define a function `f` of one argument.")
