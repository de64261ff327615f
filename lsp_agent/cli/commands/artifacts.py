"""`artifacts`: the published pages."""

import asyncio
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lsp_agent.agent.session import Session
from lsp_agent.cli.display.output import harmless
from lsp_agent.cli.main import DONE
from lsp_agent.cli.wiring import with_session
from lsp_agent.text.lines import count_of
from lsp_agent.tools.pages.export import export, push
from lsp_agent.tools.pages.render import listing
from lsp_agent.tools.pages.server import PageServer, origin_of


def add_options(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parser.set_defaults(action="list")

    def action(name: str, help: str) -> ArgumentParser:
        return actions.add_parser(name, help=help, description=help)

    action("list", "list them with their addresses (the default)")
    action("serve", "serve them on loopback until interrupted")
    action("export", "write the public ones as a static site").add_argument("folder", metavar="FOLDER")
    add = action("push", "push the public ones to a Pages branch").add_argument
    add("--remote", default=None, help="default: the setting `artifacts.remote`, or origin")
    add("--branch", default=None, help="default: the setting `artifacts.branch`, or gh-pages")
    add("--trust", action="store_true", help="trust the workspace for this command")


def artifacts(arguments: Namespace) -> int:
    async def carry_out(session: Session) -> int:
        server, settings = session.resource(PageServer), session.settings.artifacts
        pages = server.store.published()
        public = count_of(sum(page.public for page in pages), "public page")
        match arguments.action:
            case "serve":
                origin = await server.start(settings)
                print(harmless(f"Serving at {origin}/ until interrupted.\n{listing(pages, origin)}"), flush=True)
                await asyncio.Event().wait()
            case "export":
                export(pages, Path(arguments.folder).expanduser().resolve())
                print(f"Exported {public} to {arguments.folder}.")
            case "push":
                remote, branch = arguments.remote or settings.remote, arguments.branch or settings.branch
                pushed = await push(pages, session.workspace, remote, branch)
                print(f"Pushed {public} to {branch}." if pushed else f"{branch} is up to date.")
            case _:
                print(harmless(listing(pages, origin_of(server.store, settings) if pages else "")))
        return DONE

    return with_session(arguments, carry_out)
