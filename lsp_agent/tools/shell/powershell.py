"""The PowerShell tool."""

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Command, Context, tool
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.bash import Arguments, effects_of
from lsp_agent.tools.shell.follow import attend
from lsp_agent.tools.shell.interpreters import powershell_command
from lsp_agent.tools.shell.launch import folder_of

_QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}


@tool("PowerShell", effects=effects_of, limit=SHELL_LIMIT)
async def powershell(args: Arguments, context: Context) -> str:
    """Runs a command in a new PowerShell in the workspace, with no input. Returns its output and exit status. At the
    timeout it moves to the background."""
    words = powershell_command(context, args.command)
    command = Command(words, args.command, folder_of(context, args.workdir), _QUIET)
    return await attend(context, await context.commands.start(context, Job, command), args.wait)
