"""The tasks behind the code actions. Each carries its context in its first request."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lsp_agent.agent.prompting.feedback import signed_lines
from lsp_agent.agent.prompting.prompts import ONE_BLOCK
from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task, title_of
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import bare, ending, fenced, split_lines, to_lf
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.view import Stage, View
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.service.unfinished import Altered, Uses

_MOST_USES = 60
_AI_COMMENT = re.compile(
    r"(?:^|[ \t])[ \t]*(?:(?:#+|//+|--|;+|%+)[ \t]*ai:(?P<line>.*)|(?:/\*+|<!--)[ \t]*ai:(?P<block>.*?)(?:\*/|-->))",
    re.IGNORECASE,
)


class Comment(NamedTuple):
    """An instruction in an `ai:` comment, and its line with and without it."""

    instruction: str
    line: str
    without: str


def ai_comment(line: str) -> Comment | None:
    """Returns the `ai:` comment on a line, if it has one."""
    found = _AI_COMMENT.search(bare(line)) if "ai:" in line.lower() and len(line) < 2000 else None
    if not found or not (instruction := (found["line"] or found["block"] or "").strip()):
        return None
    rest = line[: found.start()] + line[found.end() :]
    return Comment(instruction, line, rest if rest.strip() else "")


def edit(workspace: Workspace, region: Region, instruction: str, title: str | None = None) -> Task:
    """Makes the quick action that rewrites a region."""
    prompt = f"{_quote(workspace, region)}\n\n{instruction} {ONE_BLOCK}"
    return Task(prompt, title or title_of(instruction), quick=region)


def refactor(workspace: Workspace, region: Region) -> Task:
    """Makes the quick action that simplifies a region."""
    instruction = "Refactor this code to be simpler and clearer. Keep its behaviour and its interface."
    return edit(workspace, region, instruction, f"Refactor {_place(workspace, region)}")


def document(workspace: Workspace, region: Region) -> Task:
    """Makes the quick action that documents a region."""
    instruction = "Add or improve this code's documentation comments, in its language's usual style. Change no code."
    return edit(workspace, region, instruction, f"Document {_place(workspace, region)}")


def explain(workspace: Workspace, region: Region) -> Task:
    """Makes the read-only task that explains a region."""
    prompt = f"{_quote(workspace, region)}\n\nExplain in brief Markdown what this code does, and anything surprising."
    return Task(prompt, f"Explain {_place(workspace, region)}", read_only=True, focus=region)


def write_tests(workspace: Workspace, region: Region) -> Task:
    """Makes the task that writes tests for a region."""
    instruction = "Write tests for this code, edge cases included, where and how the project keeps its other tests."
    return Task(
        f"{_quote(workspace, region)}\n\n{instruction}", f"Write tests for {_place(workspace, region)}", focus=region
    )


def ask(workspace: Workspace, region: Region, prompt: str) -> Task:
    """Makes an open task about a region."""
    return Task(f"{prompt}\n\nI am looking at {_quote(workspace, region)}", title_of(prompt), focus=region)


def follow_comment(workspace: Workspace, region: Region, comment: Comment) -> Task:
    """Makes the task that carries out an `ai:` comment, and then removes it."""

    def remove_comment(stage: Stage) -> None:
        lines = split_lines(stage.find(region.path) or "")
        found = [(row, c) for row, line in enumerate(lines) if (c := ai_comment(line)) and c[0] == comment[0]]
        if found:
            first = region.rows.start + region.lines.index(comment.line)
            row, same = min(found, key=lambda pair: abs(pair[0] - first))
            if len(found) >= sum(ai_comment(line) == comment for line in split_lines(region.text)):
                lines[row] = same.without
                if row and not ending(same.line) and not same.without:
                    lines[row - 1] = bare(lines[row - 1])
                stage.write(region.path, "".join(lines))

    prompt = f"{_quote(workspace, region)}\n\nDo what the `ai:` comment asks: {comment.instruction}"
    return Task(
        f"{prompt}\nThe comment itself is removed for you.",
        title_of(comment.instruction),
        focus=region,
        tidy=remove_comment,
    )


def finish_change(view: View, altered: Sequence["Altered"], uses: "Uses") -> Task:
    """Has the model bring the code that uses some altered signatures up to date."""
    name = view.workspace.name

    def listed(places: Sequence[tuple[Path, int]]) -> str:
        shown = places[:_MOST_USES]
        lines = {path: split_lines(view.find(path) or "") for path in {path for path, _ in shown}}
        rows = [f"{name(path)}:{row + 1}: {''.join(lines[path][row : row + 1]).strip()[:200]}" for path, row in shown]
        if len(places) > len(shown):
            rows.append(f"and {len(places) - len(shown)} more")
        return "\n".join(rows)

    changes = "\n".join(f"- {name(path)}: `{change.old}` is now `{change.new}`" for path, change in altered)
    parts = [f"I changed this:\n{changes}", "Keep my change, and update the callers, overrides and tests to suit it."]
    if uses.certain:
        parts.append(f"The language server finds these uses. It cannot follow untyped code:\n{listed(uses.certain)}")
    if uses.possible:
        parts.append(f"These lines have the same names, though some may mean something else:\n{listed(uses.possible)}")
    return Task("\n\n".join(parts), title_of(f"Finish my change to {', '.join(each.change.name for each in altered)}"))


def redo(proposal: Proposal, workspace: Workspace, ids: Collection[str] | None) -> Task:
    """Has the model make hunks again on the text as it is now. By default, those that conflict."""
    files = proposal.view(workspace).files()
    chosen = [
        (path, hunk)
        for path, file in files.items()
        for hunk in file.hunks
        if (hunk.id in ids if ids else hunk.conflict)
    ]
    if not chosen:
        raise Refusal("There is no such hunk to redo.")
    meant = [
        f"{workspace.name(path)}:{hunk.start + 1}\n{fenced(to_lf(signed_lines(hunk.changes)), 'diff')}"
        for path, hunk in chosen
    ]

    def drop_the_old(stage: Stage) -> None:
        for path, hunk in chosen:
            if hunk.conflict and path in stage.draft:
                stage.draft[path] = stage.draft[path].without([hunk.id])

    prompt = "Read these places as they are now, and redo what you meant to do there. Keep what I typed.\n\n"
    return Task(prompt + "\n\n".join(meant), "Redo a hunk", proposal.id, tidy=drop_the_old)


def in_cell(notebook: str, cell: tuple[int, str] | None, action: str, prompt: str) -> Task:
    """Makes an open task for any action in a notebook, since its lines are JSON's and need NotebookEdit."""
    instructions = {"fix": "Fix this error: ", "explain": "Explain this code.", "refactor": "Refactor this code."}
    instructions |= {"document": "Document this code.", "tests": "Write tests for this code."}
    where = f"cell-{cell[0]} of {notebook}:\n{fenced(cell[1])}" if cell else notebook
    instruction = instructions.get(action, "") + prompt
    return Task(f"{instruction}\n\nI am looking at {where}", title_of(instruction), read_only=action == "explain")


def _place(workspace: Workspace, region: Region) -> str:
    return f"{workspace.name(region.path)}:{region.rows.start + 1}"


def _quote(workspace: Workspace, region: Region) -> str:
    return region.quoted(workspace.name(region.path))
