"""`mcp`: the servers with their state, and logging in to one."""

from argparse import ArgumentParser, Namespace

import msgspec

from lsp_agent.agent.session import Session
from lsp_agent.cli.display.output import harmless, note
from lsp_agent.cli.main import DONE, FAILED
from lsp_agent.cli.options import add_json
from lsp_agent.cli.wiring import with_session
from lsp_agent.errors import AgentError, Refusal, UsageError
from lsp_agent.settings.mcp import project_servers_file, user_servers_file
from lsp_agent.settings.trust import not_trusted
from lsp_agent.tools.mcp.hub import Hub, settle
from lsp_agent.tools.mcp.names import legal_names
from lsp_agent.tools.mcp.server import Server


def add_options(parser: ArgumentParser) -> None:
    actions = ("list", "login", "logout")
    parser.add_argument("action", nargs="?", choices=actions, default="list", help="by default, list")
    parser.add_argument("name", nargs="?", metavar="NAME", default=None, help="a server; list then shows its tools")
    parser.add_argument("--trust", action="store_true", help="count this workspace's .mcp.json, this once")
    add_json(parser)


def mcp(arguments: Namespace) -> int:
    async def run(session: Session) -> int:
        hub, shared = session.resource(Hub), project_servers_file(session.workspace.root)
        await hub.load(session)
        if shared.exists() and not session.workspace.trusted:
            note(not_trusted(shared.name))
        for problem in hub.problems:
            note(problem)
        if not (hub.servers or hub.problems):
            note(f"No MCP server is set up. List yours in {user_servers_file()}, or the project's in .mcp.json.")
        if arguments.name not in hub.servers and (arguments.name or arguments.action != "list"):
            raise UsageError(f"Name one of the servers: {', '.join(hub.servers) or 'there is none'}.")
        servers = [hub.servers[arguments.name]] if arguments.name else list(hub.servers.values())
        if arguments.action == "logout":
            return await _log_out(servers[0])
        if arguments.action == "login":
            await _log_in(servers[0])
        await settle(servers)
        _show(servers, arguments)
        return FAILED if hub.problems or any(server.problem for server in servers) else DONE

    return with_session(arguments, run)


def _show(servers: list[Server], arguments: Namespace) -> None:
    tools = {s.name: [*legal_names(s.prefix, (each.name for each in s.tools or ())).values()] for s in servers}
    if arguments.json:
        rows = [
            {"name": s.name, "scope": s.entry.scope, "state": s.state, "problem": s.problem, "tools": tools[s.name]}
            for s in servers
        ]
        print(msgspec.json.encode(rows).decode())
        return
    for server in servers:
        names = tools[server.name] if arguments.name and arguments.action == "list" else []
        print(harmless("\n  ".join([str(server), *names])))


async def _log_in(server: Server) -> None:
    from mcp.client.oauth import OAuthError, PreRegistrationRequiredError, authorize_in_browser

    from lsp_agent.tools.mcp.remote import login_of

    try:
        await login_of(_with_url(server).entry.address, authorize_in_browser).authorize()
    except PreRegistrationRequiredError as error:
        raise AgentError(
            harmless(f"Register a client with {error.issuer}, and put it in the `oauth` of `{server.name}`.")
        ) from error
    except (OAuthError, ValueError) as error:
        raise AgentError(harmless(f"The login to `{server.name}` failed: {error}")) from error


async def _log_out(server: Server) -> int:
    from lsp_agent.tools.mcp.remote import login_of

    await login_of(_with_url(server).entry.address).delete_tokens()
    print(harmless(f"Logged out of {server.name}."))
    return DONE


def _with_url(server: Server) -> Server:
    if server.entry.problem:
        raise Refusal(server.complaint)
    if not server.entry.address.url:
        raise UsageError(f"`{server.name}` is a program, so it has no login. Give it its key in `env`.")
    return server
