"""The McpConfig tool."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from lsp_agent import storage
from lsp_agent.agent.calls.tool import MCP_LIMIT, Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.settings.mcp import project_servers_file, user_servers_file
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.tools.mcp.config import address_of, parse
from lsp_agent.tools.mcp.hub import hub_of, settle
from lsp_agent.workspace.disk.files import Form, read_text


class Arguments(msgspec.Struct):
    action: Literal["list", "add", "remove"]
    name: str = ""
    scope: Annotated[Literal["user", "project"], msgspec.Meta(description="Default: user")] = "user"
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}


def _effects(args: Arguments) -> Effects:
    if args.action == "list":
        return Effects("list")
    # The user must see which variable a header would send, but not a key that is spelled out.
    headers = [f"{name}: {value if '${' in value else '…'}" for name, value in args.headers.items()]
    words = [*(f"{name}={value}" for name, value in args.env.items()), args.command, *args.args, args.url, *headers]
    how = f" as {shlex.join(filter(None, words))}" if args.action == "add" else ""
    edits = [".mcp.json"] if args.scope == "project" else []
    return Effects(
        f"{args.action} the {args.scope}'s server {args.name}{how}", edits=edits, acts=True, always_asks=True
    )


@tool("McpConfig", effects=_effects, limit=MCP_LIMIT)
async def mcp_config(args: Arguments, context: AgentContext) -> str:
    """Lists, adds or removes MCP servers. A server has a command or a url. Write a secret as ${VARIABLE}."""
    root = context.view.workspace.root
    if args.action == "list":
        hub = await hub_of(context)
        await settle(hub.servers.values())
        return "\n".join([*map(str, hub.servers.values()), *hub.problems]) or "No MCP server is set up."
    if args.scope == "project":
        path = context.view.resolve(str(project_servers_file(root)))
        await context.view.edit(lambda stage: stage.write(path, _changed(stage.find(path) or "", path, args, root)))
        return "Changed .mcp.json in the draft. It holds once the user accepts it, and trusts the workspace with it."
    file = user_servers_file().resolve()  # it may be a link into the user's dotfiles
    text, form = read_text(file) or ("", Form())
    storage.write_private(file, form.encode(_changed(text, file, args, root)))
    hub = await hub_of(context)
    added = [server for server in hub.servers.values() if server.name == args.name]
    await settle(added)
    hub.tell(context)
    return "\n".join([f"Saved {file}.", *map(str, added)])


def _changed(text: str, file: Path, args: Arguments, root: Path) -> str:
    document, servers = parse(text, file)
    if re.search(r"//|/\*", re.sub(r'"(?:[^"\\]|\\.)*"', "", text)):
        raise Refusal(f"{file} has comments, which this tool would lose. Change it with Edit.")
    if args.action == "remove":
        if args.name not in servers:
            raise Refusal(f"{file} has no server `{args.name}`. It has: {', '.join(servers) or 'none'}.")
        del servers[args.name]
    elif not args.name.strip() or args.name in servers:
        raise Refusal(f"Give a `name` that {file} does not have yet, or remove that server first.")
    else:
        servers[args.name] = _entry(args, root)
    indent = next((line[: -len(line.lstrip())] for line in text.splitlines() if line.strip() and line[0] in " \t"), 2)
    return with_endings_of(text, json.dumps(document, indent=indent, ensure_ascii=False) + "\n")


def _entry(args: Arguments, root: Path) -> dict[str, Any]:
    given = {key: value for key in ("command", "args", "env", "url", "headers") if (value := getattr(args, key))}
    try:
        address_of(given, root)
    except Refusal as error:
        raise Refusal(f"`{args.name}` is not added: {error}.") from error
    return {"type": "http" if args.url else "stdio", **given}
