"""`artifacts`: the published pages."""

import asyncio
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lsp_agent.cli.exit_status import DONE
from lsp_agent.cli.wiring import with_service
from lsp_agent.service.service import Service
from lsp_agent.text.lines import count_of
from lsp_agent.text.terminal import escape_controls


def add_options(parser: ArgumentParser) -> None:
    """Defines the command's arguments."""
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parser.set_defaults(action="list")

    def action(name: str, help: str) -> ArgumentParser:
        return actions.add_parser(name, help=help, description=help)

    action("list", "list the pages' addresses (the default)")
    action("serve", "serve the pages on localhost until interrupted")
    action("export", "write the public pages as a static site").add_argument("folder", metavar="FOLDER")
    add = action("push", "push the public pages to a branch").add_argument
    add("--remote", default=None, help="default: the setting `artifacts.remote`, or origin")
    add("--branch", default=None, help="default: the setting `artifacts.branch`, or gh-pages")
    add("--trust", action="store_true", help="trust the workspace for this command")


def artifacts(arguments: Namespace) -> int:
    """Lists, serves, exports or pushes the pages."""

    async def command(service: Service) -> int:
        pages, settings = service.admin.pages, service.settings.artifacts
        public = count_of(pages.public, "public page")
        match arguments.action:
            case "serve":
                origin = await pages.serve()
                print(escape_controls(f"Serving at {origin}/ until interrupted.\n{pages.listing(origin)}"), flush=True)
                await asyncio.Event().wait()
            case "export":
                pages.export(Path(arguments.folder).expanduser().resolve())
                print(f"Exported {public} to {arguments.folder}.")
            case "push":
                branch = arguments.branch or settings.branch
                pushed = await pages.push(arguments.remote or settings.remote, branch)
                print(f"Pushed {public} to {branch}." if pushed else f"{branch} is up to date.")
            case _:
                print(escape_controls(pages.listing()))
        return DONE

    return with_service(arguments, command)
