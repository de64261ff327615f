"""`doctor`."""

from argparse import Namespace

from lsp_agent.cli.exit_status import DONE, FAILED
from lsp_agent.cli.wiring import with_service
from lsp_agent.service.service import Service
from lsp_agent.text.terminal import escape_controls


def doctor(arguments: Namespace) -> int:
    """Prints what is set up, and the remedy for what is not."""

    async def report(service: Service) -> int:
        findings = await service.admin.doctor(live=arguments.live)
        for level, topic, text in findings:
            print(escape_controls(f"{level:8} {topic:11} {text}"))
        return FAILED if any(level == "problem" for level, _, _ in findings) else DONE

    return with_service(arguments, report, load_settings=False)
