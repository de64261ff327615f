"""`check`."""

from argparse import Namespace
from textwrap import indent

from lsp_agent.agent.events import Result
from lsp_agent.cli.display.output import JsonLines, cautions, note, verdict_lines
from lsp_agent.cli.exit_status import ADDS_ERRORS, DONE, FAILED
from lsp_agent.cli.task_runner import run_to_result, writable
from lsp_agent.cli.wiring import text_output, with_service
from lsp_agent.service.requests.check import Check
from lsp_agent.service.service import Service
from lsp_agent.text.terminal import escape_controls

_MOST_IN_FULL = 3  # broken tests


def check(arguments: Namespace) -> int:
    """Gives the verdict on the working tree."""
    sarif = writable("--sarif", arguments.sarif)

    async def command(service: Service) -> int:
        request = Check(arguments.since, announces_itself=not arguments.json)
        with JsonLines() if arguments.json else text_output() as output:
            result = await run_to_result(service, request, output)
        if sarif and result.status == "done":
            sarif.write_bytes(service.tasks.sarif(request, result))
        if arguments.json:
            output.emit(result)
        else:
            _print(result)
        verdict = result.proposal.check if result.proposal else None
        if verdict and verdict.state == "problems":
            return ADDS_ERRORS
        if verdict and verdict.state == "unchecked" and service.settings.require_check:
            note("lsp-agent: A check is required, but part of the change went unchecked.")
            return FAILED
        return DONE if result.status == "done" else FAILED

    return with_service(arguments, command)


def _print(result: Result) -> None:
    if result.status != "done":
        note(f"lsp-agent: {result.text}")
    elif not result.proposal:
        print(escape_controls(result.text))
    else:
        verdict = result.proposal.check
        lines = [*verdict_lines(verdict), *cautions(result)]
        lines += [f"\n{test.id}\n{indent(test.message, '  ')}" for test in verdict.broken_tests[:_MOST_IN_FULL]]
        print(escape_controls("\n".join(lines)))
