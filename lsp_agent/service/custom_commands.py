"""Turns `/name arguments` into a prompt, where the name is a skill's, a custom command's or an MCP prompt's."""

from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.instructions.templates import Template
from lsp_agent.agent.session.session import Session
from lsp_agent.permissions.rules import MCP_PREFIX
from lsp_agent.tools.common import SLASH_COMMAND


async def custom_prompt(session: Session, line: str) -> Template | None:
    """Returns the prompt that a line stands for, or None if it is no such command."""
    if not (named := SLASH_COMMAND.fullmatch(line.strip())):
        return None
    name, arguments = named[1], (named[2] or "").strip()
    if skill := session.resource(Skills).commands().get(name):
        return skill.invoke(arguments)
    if name.startswith(MCP_PREFIX):
        from lsp_agent.tools.mcp.hub import Hub
        from lsp_agent.tools.mcp.prompts import prompt_text

        return Template((await prompt_text(session.hosted(Hub), name, arguments),))
    return None
