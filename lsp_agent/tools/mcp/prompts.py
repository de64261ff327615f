"""Gets an MCP server's prompts, which users give as commands."""

import shlex

from lsp_agent.errors import UsageError
from lsp_agent.tools.mcp.hub import Hub
from lsp_agent.tools.mcp.listing import ListedPrompt
from lsp_agent.tools.mcp.names import legal_names
from lsp_agent.tools.mcp.server import Server


def prompts_of(server: Server) -> dict[str, ListedPrompt]:
    """Returns a connected server's prompts, by the names of their commands."""
    names = legal_names(server.prefix, (prompt.name for prompt in server.prompts))
    return {names[prompt.name]: prompt for prompt in server.prompts}


async def prompt_text(hub: Hub, command: str, arguments: str) -> str:
    """Returns the text of `/mcp__SERVER__PROMPT`. The last of its arguments takes all the words that are left."""
    await hub.load()
    if (server := next((each for each in hub.servers.values() if command.startswith(each.prefix)), None)) is None:
        raise UsageError(f"There is no /{command}. `lsp-agent mcp` lists the servers.")
    await server.connected()
    prompts = prompts_of(server)
    if (prompt := prompts.get(command)) is None:
        raise UsageError(f"There is no /{command}. `{server.name}` has: {', '.join(prompts) or 'no prompts'}.")
    try:
        words = shlex.split(arguments)
    except ValueError:  # an apostrophe
        words = arguments.split()
    count = len(prompt.arguments)
    if len(words) > count > 0:
        words[count - 1 :] = [" ".join(words[count - 1 :])]
    given = dict(zip(prompt.arguments, words, strict=False))
    if not all(name in given for name, required in prompt.arguments.items() if required):
        raise UsageError(f"Give its arguments: /{command} {prompt.usage}")
    text = await server.use(lambda link: link.prompt(prompt.name, given))
    return text if count else f"{text}\n\n{arguments}".rstrip()
