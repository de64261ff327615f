"""Commands that bring something into the conversation, and those that skills and saved functions make."""

from collections.abc import Iterator
from functools import partial

from lsp_agent.agent.events import Result
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.instructions.templates import Template
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.errors import UsageError
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import Command, command
from lsp_agent.service.custom_commands import custom_prompt
from lsp_agent.text.lines import fenced
from lsp_agent.text.markdown import literal
from lsp_agent.tools.flow.functions import Function, saved_functions

_INIT = """\
Write an AGENTS.md at the top of this project, for coding agents that are new to it. If there is one, improve it and \
keep what is still true. First read the README, the build and CI files, any other instructions for agents, and some \
code and tests. Give the commands to build, lint, format and test, with the way to run a single test; the layout, \
where it is not obvious; and the conventions that a newcomer would get wrong. State only what you have seen here, \
leave out general advice, and keep it under 60 lines. Change no other file."""


@command("init", "[WISHES]")
async def init(chat: Chat, wishes: str) -> Result:
    """Proposes an AGENTS.md, which tells the agent how to work in this project."""
    return await chat.run(Task(f"{_INIT}\n\n{wishes}".rstrip(), "Write AGENTS.md", said=f"/init {wishes}".rstrip()))


@command("load", "FILE")
async def load(chat: Chat, name: str) -> Result:
    """Puts a file into the conversation."""
    if not name:
        raise UsageError("Name the file: /load FILE")
    return await chat.call(f"/load {name}", "Read", {"file_path": name.strip("\"'").removeprefix("@")}, show=False)


@command("http-get", "URL")
async def http_get(chat: Chat, url: str) -> Result:
    """Puts a web page into the conversation."""
    if not url:
        raise UsageError("Give the address: /http-get URL")
    return await chat.call(f"/http-get {url}", "WebFetch", {"url": url}, show=False)


@command("fns")
async def fns(chat: Chat, _: str) -> str:
    """Lists the saved functions."""
    saved = saved_functions(chat.session.workspace).items()
    shown = [f"`/{name}` {literal(each.description)}\n{fenced(each.code, each.language[:2])}" for name, each in saved]
    return "\n\n".join(shown) or "No function is saved. `!fn-py PROMPT` has the model write one."


def made_commands(session: Session) -> Iterator[Command]:
    """Yields the commands of saved functions, skills and MCP servers' prompts."""
    from lsp_agent.tools.mcp.hub import Hub
    from lsp_agent.tools.mcp.prompts import prompts_of

    for name, function in saved_functions(session.workspace).items():
        yield Command(name, "ARGUMENT", function.description, partial(_apply, name, function))
    for name, skill in session.resource(Skills).commands().items():
        yield Command(name, skill.usage, skill.description, partial(follow, name))
    hub = session.home.resources.find(Hub)
    for server in hub.servers.values() if hub else ():
        for name, prompt in prompts_of(server).items():
            yield Command(name, prompt.usage, prompt.description, partial(follow, name))


async def _apply(name: str, function: Function, chat: Chat, argument: str) -> Result:
    return await chat.call(f"/{name} {argument}", *function.call(argument))


async def follow(name: str, chat: Chat, arguments: str) -> Result:
    """Has the model follow a skill, a custom command or an MCP server's prompt."""
    line = f"/{name} {arguments}".rstrip()
    await chat.session.config.reload_and_ask(chat.frontend)  # other commands go on despite broken settings
    template = await custom_prompt(chat.session, line) or Template((line,))
    return await chat.run(Task(str(template), title_of(line), said=line, template=template, deny=template.deny))
