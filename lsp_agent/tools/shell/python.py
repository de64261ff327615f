import os
import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Context, Effects, tool
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.follow import DEFAULT_TIMEOUT, Timeout, attend
from lsp_agent.tools.shell.interpreters import locate
from lsp_agent.tools.shell.launch import jobs_of, start
from lsp_agent.workspace.workspace import repository_of

_INLINE_METADATA = re.compile(r"(?m)^# /// script\r?$")
_WINDOWS = sys.platform == "win32"


class Arguments(msgspec.Struct):
    script: str
    workdir: Annotated[str, msgspec.Meta(description="Default the workspace")] = "."
    timeout: Timeout = DEFAULT_TIMEOUT


@tool(
    "Python",
    effects=lambda args: Effects(args.script, reads=[args.workdir], acts=True, opaque=True),
    limit=SHELL_LIMIT,
)
async def python(args: Arguments, context: Context) -> str:
    """Runs a Python script in the nearest .venv, else the system's Python, and returns what it prints. A script with
    inline dependencies (`# /// script`) runs through uv."""
    cwd = context.view.workspace.resolve(args.workdir)
    env = {"PYTHONPATH": _before("PYTHONPATH", cwd), "PYTHONIOENCODING": "utf-8"}  # as if the script were in `cwd`
    command: list[str | Path]
    if _INLINE_METADATA.search(args.script):
        command = [locate(context, "uv"), "run", "--quiet", "--script"]
    elif interpreter := _nearest_interpreter(cwd, context.view.workspace.root_of(cwd) or cwd):
        command = [interpreter]
        env |= {"VIRTUAL_ENV": str(interpreter.parents[1]), "PATH": _before("PATH", interpreter.parent)}
    else:
        command = [locate(context, *(("py", "python") if _WINDOWS else ("python3", "python")))]
    script = jobs_of(context).input_file(args.script, "py")
    job = await start(context, Job, [*command, script], "Python script", cwd, env=env)
    return await attend(context, job, args.timeout or DEFAULT_TIMEOUT)


def _nearest_interpreter(folder: Path, root: Path) -> Path | None:
    """It looks no higher than the repository, since a folder above that may be anyone's."""
    top = repository_of(root) or root
    name = ".venv/Scripts/python.exe" if _WINDOWS else ".venv/bin/python"
    found = (place / name for place in (folder, *folder.parents) if place.is_relative_to(top))
    return next(filter(Path.is_file, found), None)


def _before(variable: str, folder: Path) -> str:
    return os.pathsep.join(filter(None, (str(folder), os.environ.get(variable))))
