"""The events that tell a front end of a tool call."""

from lsp_agent.agent.calls.tool import Effects, exit_words
from lsp_agent.agent.calls.validation import Valid
from lsp_agent.agent.events import ToolFinished, ToolKind, ToolStarted
from lsp_agent.models.messages import ToolCall, ToolResult
from lsp_agent.text.lines import shortened
from lsp_agent.workspace.diffs import diff_sections
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.view import View

# In characters. The proposal has the whole diff.
_LONGEST_OUTPUT, _LONGEST_DIFF, _LARGEST_DIFFED_FILE = 4000, 20_000, 500_000


def started_event(call: ToolCall, valid: Valid | Exception) -> ToolStarted:
    """Describes a call that is about to run, or to be refused."""
    if isinstance(valid, Exception):
        return ToolStarted(call.id, call.name, "")
    effects = valid.effects
    return ToolStarted(call.id, valid.tool.name, effects.subject, _kind(effects), (*effects.edits, *effects.reads))


def finished_event(
    started: ToolStarted, result: ToolResult, diff: str = "", exit_status: int | None = None
) -> ToolFinished:
    """Describes how a call ended. The model is told a command's exit status in words, which front ends do not need."""
    output = result.text
    if exit_status is not None:
        before, _, after = output.rpartition(f"[{exit_words(exit_status)}]")
        output = before + after.removeprefix("\n")
    return ToolFinished(
        call=started.call,
        tool=started.tool,
        subject=started.subject,
        failed=result.failed,
        summary=output[:300].partition("\n")[0],
        output=shortened(output, _LONGEST_OUTPUT),
        kind=started.kind,
        locations=started.locations,
        diff=diff,
        exit_status=exit_status,
    )


def edit_diff(view: View, before: Draft) -> str:
    """Shows what one call changed, given the draft as it was `before`. Empty where that is too long to read."""
    changed: Draft = {}
    kept = set(map(id, before.values()))  # quicker than looking each path up, in a draft of many files
    redone = [path for path, file in view.draft.items() if id(file) not in kept]
    for path in sorted(set(before).difference(view.draft).union(redone)):
        old, new = before.get(path), view.draft.get(path)
        if any(len(file.text or "") > _LARGEST_DIFFED_FILE for file in (old, new) if file):
            return ""
        if old and new:
            changed[path] = FileDraft.between(path, old.over(new.base).text, new.text)
        elif old:
            changed[path] = FileDraft.between(path, old.text, old.base)
        elif new:
            changed[path] = new
    diff = ""
    for text, _ in diff_sections(view.workspace, changed):
        if len(diff := diff + text) > _LONGEST_DIFF:
            return ""
    return diff


def _kind(effects: Effects) -> ToolKind:
    if effects.runs_code:
        return "execute"
    if effects.edits:
        return "edit"
    if effects.reaches:
        return "fetch"
    return "read" if effects.reads else "other"
