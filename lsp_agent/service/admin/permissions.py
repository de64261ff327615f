"""Shows how a command or a tool call would be decided."""

import json
import re
from typing import Any

from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.gate.consent import call_of
from lsp_agent.agent.gate.placement import Placement
from lsp_agent.agent.session.session import Session
from lsp_agent.models.messages import ToolCall
from lsp_agent.permissions.decide import Decision, decide
from lsp_agent.workspace.view import View

# Their arguments do not show their effects.
_ASKS_ONCE_IT_RUNS = re.compile(r"Generate|WebSearch|Html|Artifact (?!list)|ExitWorktree remove")


async def explain(session: Session, text: str) -> Decision:
    """Decides a shell command, or a call written as `Tool(subject)`, without running it. The reason says where."""
    (tool, effects), view = meant_call(session, text), View(session.workspace)
    decision = decide(session.home.policy(), call_of(tool, effects, view))
    if decision.outcome == "deny" or not effects.runs_code:
        return decision
    placement = Placement(session.home, view, "explain", session.settings.mode in ("accept-edits", "bypass"))
    if await placement.confines(decision, effects):
        return Decision("allow", "it runs confined, in the shadow")
    if decision.read_only:
        return decision
    if cause := await placement.why_displaced(decision, effects):
        return replace(decision, outcome="ask", reason=f"it would run on the real files. {cause.removesuffix('.')}")
    where = "it runs in the shadow"
    if placement.needs_real_files(decision, effects):
        where = "it runs on the real files, once the draft is applied"
    if placement.could_be_confined(decision, effects) and view.workspace.trusted:
        where += f", and cannot be confined: {await placement.why_unconfined()}"
    elif placement.could_be_confined(decision, effects) and not placement.needs_real_files(decision, effects):
        where = "it runs in the shadow. After `lsp-agent trust` it would run confined, without asking"
    return replace(decision, reason=f"{decision.reason}; {where}")


def meant_call(session: Session, text: str) -> tuple[str, Effects]:
    """Reads `Tool` or `Tool(subject)` as that tool's call, and any other text as a command."""
    catalogue = session.tools.everything
    if found := re.fullmatch(r"([\w.-]+)\(([^)].*)\)", text, re.DOTALL):
        name, subject = found.groups()
    else:
        name, subject = (text, ".") if text in catalogue.tools else ("Bash", text)
    tool = catalogue.find(name)
    match name := tool.name if tool else name:
        case "Bash" | "PowerShell" | "exec_command" | "write_stdin" | "Monitor":
            return name, Effects(subject, command=subject)
        case "Read" | "Grep" | "Glob":
            return name, Effects(subject, reads=[subject])
        case "Edit" | "Write" | "ApplyPatch":
            return name, Effects(subject, edits=[subject])
        case "Python" | "Program":
            return name, Effects(subject, acts=True, opaque=True)
        case "WebFetch" if tool and found:
            return name, tool.effects(tool.arguments(url=subject))
    if tool and not _ASKS_ONCE_IT_RUNS.match(f"{name} {subject}"):
        call = ToolCall("", name, json.dumps(_example(tool.spec.parameters, subject.split(" "))))
        if isinstance(valid := validate(call, catalogue), Valid):
            return name, replace(valid.effects, subject=subject)
    return name, Effects(subject, acts=True)


def _example(schema: dict[str, Any], words: list[str]) -> object:
    """Makes a value that fits a schema.

    The first word may pick a choice or name a switch; the rest fill what is required.
    """
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return words[0] if words[0] in schema["enum"] else schema["enum"][0]
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            picked = [name for name, field in fields.items() if words[0] in field.get("enum", [name])]
            rest = (words[1:] or ["."]) if picked else words
            wanted = [*schema.get("required", ()), *picked]
            return {name: _example(fields[name], words if name in picked else rest) for name in wanted}
        case "array":
            return [_example(schema["items"], words)] * schema.get("minItems", 1)
        case "string":
            return " ".join(words)
        case "boolean":
            return True
    return schema.get("minimum", 1)
