"""`permissions explain` and `permissions saved`."""

from argparse import Namespace

from lsp_agent.cli.display.output import note
from lsp_agent.cli.exit_status import DONE
from lsp_agent.cli.wiring import with_service
from lsp_agent.service.service import Service
from lsp_agent.text.terminal import escape_controls


def explain(arguments: Namespace) -> int:
    """Prints how a command would be decided, and why."""

    async def command(service: Service) -> int:
        decision = await service.admin.explain(arguments.command)
        print(escape_controls(f"{decision.outcome}: {decision.reason or 'it stays inside the workspace'}"))
        for rule in decision.rules:
            print(escape_controls(f"  to allow it from now on: {rule}"))
        if notice := service.setup.trust_notice():
            note(notice)
        return DONE

    return with_service(arguments, command)


def saved(arguments: Namespace) -> int:
    """Lists the rules that were saved with "Always", or removes one."""

    async def command(service: Service) -> int:
        if arguments.forget is None:
            print(escape_controls("\n".join(service.setup.saved_rules())) or "No rule is saved for this workspace.")
        else:
            service.setup.forget_rule(arguments.forget)
        return DONE

    return with_service(arguments, command, load_settings=False)
