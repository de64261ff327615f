"""`permissions explain`."""

import re
from argparse import Namespace

from lsp_agent.agent.consent import call_of
from lsp_agent.agent.session import Session
from lsp_agent.agent.tool import Effects
from lsp_agent.cli.main import DONE
from lsp_agent.cli.output import harmless, note
from lsp_agent.cli.wiring import configuration, with_session
from lsp_agent.permissions.decide import decide
from lsp_agent.settings.trust import not_trusted


def explain(arguments: Namespace) -> int:
    async def show(session: Session) -> int:
        call = call_of(*_call(session, arguments.command), session.workspace)
        decision = decide(session.policy(read_only=False), call)
        print(harmless(f"{decision.verdict}: {decision.reason or 'it stays inside the workspace'}"))
        for rule in decision.rules:
            print(harmless(f"  to allow it from now on: {rule}"))
        if ignored := configuration(arguments).ignored:
            note(not_trusted(ignored))
        return DONE

    return with_session(arguments, show)


def _call(session: Session, text: str) -> tuple[str, Effects]:
    """`Tool(subject)` as that tool's call, and any other text as a command."""
    found = re.fullmatch(r"([\w.-]+)\(([^)].*)\)", text, re.DOTALL)
    name, subject = found.groups() if found else ("Bash", text)
    tool = session.tools.everything.find(name)
    match name := tool.name if tool else name:
        case "Bash" | "exec_command" | "write_stdin" | "Monitor":
            return name, Effects(subject, command=subject)
        case "Read" | "Grep" | "Glob":
            return name, Effects(subject, reads=[subject])
        case "Edit" | "Write" | "ApplyPatch":
            return name, Effects(subject, edits=[subject])
        case "PowerShell" | "Python" | "Program":
            return name, Effects(subject, acts=True, opaque=True, always_asks=name == "PowerShell")
        case "WebFetch" if tool:
            return name, tool.effects(tool.arguments(url=subject))
    return name, Effects(subject, acts=True)
