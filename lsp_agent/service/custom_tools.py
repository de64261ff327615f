"""What a script needs to give the agent tools of its own."""

from lsp_agent.agent.calls.tool import Tool
from lsp_agent.tools.custom import tool

__all__ = ["Tool", "tool"]
