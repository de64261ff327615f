"""`setup`, `tools`, `trust` and `completion`."""

import sys
from argparse import Namespace

import msgspec

from lsp_agent.cli.arguments import build_parser
from lsp_agent.cli.exit_status import DONE, FAILED
from lsp_agent.cli.wiring import with_service
from lsp_agent.errors import UsageError
from lsp_agent.service.service import Service
from lsp_agent.service.setup import built_in_tool_specs
from lsp_agent.text.terminal import escape_controls


def setup(arguments: Namespace) -> int:
    """Asks for a model, its key and trust."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("`setup` needs a terminal. Without one, set a key's variable and run `lsp-agent trust`.")
    from lsp_agent.cli.first_run import ask_everything

    async def command(service: Service) -> int:
        await ask_everything(service)
        status = await service.setup.status()
        print(
            escape_controls(
                status.problem or f"Ready, with {status.model}. Try `lsp-agent fix`, or `lsp-agent` to chat."
            )
        )
        return FAILED if status.problem else DONE

    return with_service(arguments, command)


def tools(arguments: Namespace) -> int:
    """Lists the built-in tools."""
    specs = built_in_tool_specs()
    if arguments.json:
        print(msgspec.json.encode(specs).decode())
    else:
        width = max(len(spec.name) for spec in specs)
        print("\n".join(f"{spec.name:{width}}  {spec.description.partition('. ')[0].rstrip('.')}." for spec in specs))
    return DONE


def trust(arguments: Namespace) -> int:
    """Trusts the current folder, or takes that back."""

    async def command(service: Service) -> int:
        root = service.workspace.root
        if arguments.revoke:
            service.setup.revoke_trust()
            print(escape_controls(f"{root} is not trusted."))
        else:
            granted = service.setup.trust()
            print(escape_controls(f"{root} is trusted, with {granted}." if granted else f"{root} is trusted."))
            for entry in service.setup.report():
                print(escape_controls(f"  {entry}"))
        return DONE

    return with_service(arguments, command, load_settings=False)


def completion(arguments: Namespace) -> int:
    """Prints a completion script for a shell."""
    import shtab

    print(shtab.complete(build_parser(), arguments.shell))
    return DONE
