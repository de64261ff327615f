"""The Python tool."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Command, Context, Effects, tool
from lsp_agent.process.environment import Environment, environment_of
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.follow import DEFAULT_TIMEOUT, Timeout, attend
from lsp_agent.tools.shell.interpreters import locate
from lsp_agent.tools.shell.launch import Outside, Unconfined, folder_of, jobs_of
from lsp_agent.workspace.workspace import repository_of

_INLINE_METADATA = re.compile(r"(?m)^# /// script\r?$")
_WINDOWS = sys.platform == "win32"


class Arguments(msgspec.Struct):
    script: str
    workdir: Annotated[str, msgspec.Meta(description="Default the workspace")] = "."
    timeout: Timeout = DEFAULT_TIMEOUT
    unconfined: Unconfined = False
    outside: Outside = False


def _effects(args: Arguments) -> Effects:
    # uv has to fetch a script's own dependencies.
    unconfined = args.unconfined or bool(_INLINE_METADATA.search(args.script))
    return Effects(
        args.script, reads=[args.workdir], acts=True, opaque=True, outside=args.outside, unconfined=unconfined
    )


@tool("Python", effects=_effects, limit=SHELL_LIMIT)
async def python(args: Arguments, context: Context) -> str:
    """Runs a Python script in the project's environment, else the system's Python, and returns what it prints. A script
    with inline dependencies (`# /// script`) runs through uv."""
    cwd = folder_of(context, args.workdir)
    env = {"PYTHONPATH": _before("PYTHONPATH", cwd), "PYTHONIOENCODING": "utf-8"}  # as if the script were in `cwd`
    root = context.view.workspace.root_of(cwd) or cwd
    environment = environment_of(cwd, repository_of(root) or root)  # a folder above the repository may be anyone's
    words: list[str | Path]
    if _INLINE_METADATA.search(args.script):
        words = [locate(context, "uv"), "run", "--quiet", "--script"]
    elif environment.python and (interpreter := Environment(environment.python).find("python")):
        words = [interpreter]
        env |= {**environment.variables(), "PATH": _before("PATH", interpreter.parent)}
    else:
        words = [locate(context, *(("py", "python") if _WINDOWS else ("python3", "python")))]
    script = jobs_of(context).input_file(context.commands.to_place(context, args.script), "py")
    job = await context.commands.start(context, Job, Command([*words, script], "Python script", cwd, env))
    return await attend(context, job, args.timeout or DEFAULT_TIMEOUT)


def _before(variable: str, folder: Path) -> str:
    return os.pathsep.join(filter(None, (str(folder), os.environ.get(variable))))
