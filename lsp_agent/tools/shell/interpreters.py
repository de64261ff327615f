"""The program, and its arguments, that runs a command line."""

import shlex
import sys
from pathlib import Path

from lsp_agent.agent.calls.tool import Context
from lsp_agent.errors import Refusal
from lsp_agent.process.bash import require_bash
from lsp_agent.process.children import find_program
from lsp_agent.process.quoting import quote_for_powershell

# The command is a block of its own, so that it may start with `param` or `using`. Like bash, it exits with the status
# of its last statement.
_POWERSHELL = """$ProgressPreference = 'SilentlyContinue'; $global:succeeded = $true
$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
try { $block = [ScriptBlock]::Create(COMMAND + "`n`n" + '$global:succeeded = $?') }
catch { $_.Exception.InnerException.Message; exit 1 }
& $block | Out-Default
if ($global:succeeded) { exit 0 } elseif ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 }
"""


def locate(context: Context, *names: str) -> Path:
    """Returns the first of `names` on PATH."""
    for name in names:
        if found := find_program(name, not_under=context.view.workspace.untrusted_roots):
            return found
    raise Refusal(f"`{names[0]}` is not on PATH. Ask the user to install it, or use another tool.")


def shell(context: Context, command: str) -> list[str | Path]:
    """Returns the words that have bash, or else sh, run `command`."""
    if not command.strip():
        raise Refusal("The command is empty.")
    return [
        require_bash(not_under=context.view.workspace.untrusted_roots),
        "-c",
        "--",
        context.guarded.get(command, command),
    ]


def powershell_command(context: Context, command: str) -> list[str | Path]:
    """Returns the words that have PowerShell run `command`."""
    import base64

    command = context.commands.to_place(context, context.guarded.get(command, command))  # before it is encoded
    script = _POWERSHELL.replace("COMMAND", quote_for_powershell(command))
    encoded = base64.b64encode(script.encode("utf-16-le")).decode()
    options = ("-NoLogo", "-NoProfile", "-NonInteractive", "-OutputFormat", "Text", "-EncodedCommand")
    return [locate(context, "pwsh", "powershell"), *options, encoded]


# For a command that the user wrote.
users_shell = powershell_command if sys.platform == "win32" else shell
quote_for_users_shell = quote_for_powershell if sys.platform == "win32" else shlex.quote
