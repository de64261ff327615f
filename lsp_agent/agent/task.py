"""One piece of work for the agent."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import msgspec

from lsp_agent.agent.instructions.templates import Template
from lsp_agent.agent.region import Region
from lsp_agent.checks.checker import Checker
from lsp_agent.models.messages import Attachment
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import Stage, View


class Force(msgspec.Struct, frozen=True):
    """The tool that the model must start with, and arguments that are the user's to give."""

    tool: str
    arguments: Mapping[str, object] = {}


class Task(msgspec.Struct, frozen=True):
    """What the agent is asked to do in one turn, and how."""

    prompt: str
    title: str
    conversation: str | None = None  # the one to go on with
    read_only: bool = False
    said: str = ""  # the user's own words, in which `@path` attaches a file
    template: Template | None = None  # the prompt again, where it has inline commands to run first
    attachments: tuple[Path | Attachment, ...] = ()
    verify: str | None = None  # a command that must pass
    name: str | None = None  # for the conversation
    repeats: bool = False  # it is one round of a /loop
    force: Force | None = None
    allow: tuple[str, ...] = ()  # rules for this task alone
    deny: tuple[str, ...] = ()
    focus: Region | None = None  # the code that an open task is about
    # A quick action ends at its first sound edit, and a fenced block in its reply replaces this region.
    quick: Region | None = None
    # The text of that region's file that a reply stands for, where it is not simply that.
    reading: Callable[[str], str | None] | None = None
    for_small_model: Callable[[Checker], Awaitable["Task"]] | None = None
    takes_over: bool = False  # other pending proposals for the lines that it changes become part of its own
    most_repairs: int = 3
    defers_tests: bool = False  # it ends without them, and whoever shows its proposal has them run
    # The task's own edit, made once the model is done.
    tidy: Callable[[Stage], None] | None = None
    # Why a draft that adds no errors is still not good enough, for the model to put right.
    objection: Callable[[View, Verdict], str | None] | None = None


def title_of(prompt: str) -> str:
    """Makes a short title of a prompt's first line."""
    line = prompt.strip().partition("\n")[0].strip()
    return line if len(line) <= 60 else line[:59] + "…"
