"""`mcp`: the servers with their state, and logging in to one."""

from argparse import ArgumentParser, Namespace

import msgspec

from lsp_agent.cli.display.output import note
from lsp_agent.cli.exit_status import DONE, FAILED
from lsp_agent.cli.options import add_json
from lsp_agent.cli.wiring import with_service
from lsp_agent.service.admin.mcp import ServerReport
from lsp_agent.service.service import Service
from lsp_agent.text.terminal import escape_controls


def add_options(parser: ArgumentParser) -> None:
    """Defines the command's arguments."""
    actions = ("list", "login", "logout")
    parser.add_argument("action", nargs="?", choices=actions, default="list", help="by default, list")
    parser.add_argument(
        "name", nargs="?", metavar="NAME", default=None, help="a server's name; `list` then shows its tools"
    )
    parser.add_argument(
        "--trust", action="store_true", help="trust this workspace for this command, and use its .mcp.json"
    )
    add_json(parser)


def mcp(arguments: Namespace) -> int:
    """Lists the servers, or logs in to one or out of it."""

    async def run(service: Service) -> int:
        servers = service.admin.mcp
        for text in await servers.load():
            note(text)
        if arguments.action == "logout":
            await servers.log_out(arguments.name)
            print(escape_controls(f"Logged out of {arguments.name}."))
            return DONE
        if arguments.action == "login":
            await servers.log_in(arguments.name)
        reports = await servers.report(arguments.name)
        _show(reports, arguments)
        return FAILED if servers.has_broken_file or any(report.problem for report in reports) else DONE

    return with_service(arguments, run)


def _show(reports: list[ServerReport], arguments: Namespace) -> None:
    if arguments.json:
        rows = [
            {key: value for key, value in msgspec.structs.asdict(report).items() if key != "summary"}
            for report in reports
        ]
        print(msgspec.json.encode(rows).decode())
        return
    for report in reports:
        tools = report.tools if arguments.name and arguments.action == "list" else []
        print(escape_controls("\n  ".join([report.summary, *tools])))
