from lsp_agent.agent.calls.tool import SHELL_LIMIT, Context, Effects, tool
from lsp_agent.process.job import Job
from lsp_agent.tools.shell.bash import Arguments
from lsp_agent.tools.shell.follow import attend
from lsp_agent.tools.shell.interpreters import powershell_command
from lsp_agent.tools.shell.launch import start

_QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}


@tool(
    "PowerShell",
    effects=lambda args: Effects(args.command, command=args.command),
    limit=SHELL_LIMIT,
)
async def powershell(args: Arguments, context: Context) -> str:
    """Runs a command in a new PowerShell in the workspace, with no input. Returns its output and exit status. At the
    timeout it moves to the background."""
    job = await start(context, Job, powershell_command(context, args.command), args.command, env=_QUIET)
    return await attend(context, job, args.wait)
