"""Which servers a session has, and which of them may start."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.agent.calls.host import Host
from lsp_agent.errors import AgentError, Refusal, explain
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.settings.mcp import project_servers_files, user_servers_file
from lsp_agent.tools.mcp.config import Address, Entry, Scope, address_of, is_disabled, parse
from lsp_agent.tools.mcp.names import prefix_of
from lsp_agent.workspace.disk.files import read_text


def entries(host: Host, complain: Callable[[str], None]) -> dict[str, Entry]:
    """Lists the servers by name. Where names clash, a project's beats the user's, which beats the editor's."""
    root, settings = host.workspace.root, host.settings
    own, shared = _listed(user_servers_file(), complain), dict[str, object]()
    if trusted := host.workspace.trusted:
        for file in project_servers_files(root, other_agents=settings.other_agents):
            shared = _listed(file, complain) | shared
        trusted = host.config.read().trusted  # a command may have changed the file since the task began
    # `npx` and `python -m` run code from their folder, so an untrusted workspace cannot be that.
    folder = root if trusted else storage.home("cache") / "mcp" / "empty"

    def entry(name: str, scope: Scope, written: object) -> Entry:
        try:
            address = address_of(written, root)
        except Refusal as error:
            return Entry(name, scope, Address(), folder, str(error))
        for secret in address.secrets():
            host.resource(Secrets).known(secret)
        if address.command and (settings.jail or settings.sandbox) and name not in settings.mcp.unconfined:
            guard = "sandbox" if settings.sandbox else "jail"
            return Entry(name, scope, address, folder, f"the {guard} cannot confine it. `mcp.unconfined` lets it run")
        return Entry(name, scope, address, root / Path(address.cwd).expanduser() if address.cwd else folder)

    found = {name: entry(name, "editor", written) for name, written in host.config.editor_mcp_servers.items()}
    found |= {name: entry(name, "user", written) for name, written in own.items()}
    found |= {name: entry(name, "project", written) for name, written in shared.items() if trusted}
    owners: dict[str, str] = {}
    for name, each in list(found.items()):
        if name in settings.mcp.disabled:
            del found[name]
        elif (owner := owners.setdefault(prefix_of(name).casefold(), name)) != name:
            found[name] = replace(each, problem=f"its tools would be named like those of `{owner}`. Rename one")
    return found


def _listed(file: Path, complain: Callable[[str], None]) -> dict[str, object]:
    try:
        text, _ = read_text(file) or ("", None)
        _, servers = parse(text, file)
    except (AgentError, OSError) as error:
        complain(explain(error))
        return {}
    return {name: each for name, each in servers.items() if not is_disabled(each)}
