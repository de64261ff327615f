"""The `[[hooks]]` tables: commands that run around a tool call, on a prompt, and at a start or a stop."""

import re
from typing import Literal

from lsp_agent.settings.kinds import Amount, Table

HookEvent = Literal["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "SessionStart", "Stop"]


class Hook(Table, frozen=True, kw_only=True):
    """One command, and when it runs."""

    event: HookEvent
    command: str
    args: tuple[str, ...] | None = None  # with these, `command` is a program, and no shell is started
    matcher: str = ""  # names with `|` between them, or a regular expression
    when: str = ""  # a rule that the call must match, such as Bash(git *)
    timeout: Amount = 60

    def __post_init__(self) -> None:
        try:
            self.matches("")
        except re.error as error:
            raise ValueError(f"`{self.matcher}` is not a regular expression: {error}") from error

    def matches(self, name: str) -> bool:
        """Whether the matcher covers a tool's name, or how a conversation starts."""
        if self.matcher in ("", "*"):
            return True
        if re.fullmatch(r"[\w ,|-]+", self.matcher):
            return name in map(str.strip, re.split("[|,]", self.matcher))
        return re.search(self.matcher, name) is not None
