"""A question from the core to the user, and the meaning of its answer."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from lsp_agent.agent.summary import ProposalSummary

YES, NO = "Yes", "No"

# `task`, `conversation` and `always` are a yes that also holds for later calls, for that long.
OptionKind = Literal["yes", "task", "conversation", "always", "no", "other"]
QuestionKind = Literal["permission", "trust", "plan", "review", "choice"]


class Option(msgspec.Struct, frozen=True):
    """One way to answer a question."""

    label: str
    kind: OptionKind = "other"
    description: str = ""


class Answer(msgspec.Struct, frozen=True):
    """What a reply means. `text` is the reason for a no, or the chosen labels, or the user's own words."""

    kind: OptionKind | Literal["nobody"]
    text: str = ""

    @property
    def agrees(self) -> bool:
        """Whether it is a yes, for however long."""
        return self.kind in ("yes", "task", "conversation", "always")


class Question(msgspec.Struct, frozen=True):
    """Something that the user is asked. A front end replies with text, as `Frontend.ask` describes."""

    text: str
    options: tuple[str, ...] = (YES, NO)  # the labels; the last one does least
    optional: bool = False  # not worth holding up the task for, unless it can be put right before the user
    proposal: ProposalSummary | None = None  # what a yes would apply
    detail: str = ""  # Markdown to show above it, such as a plan
    multiple: bool = False  # the answer may be several options, one on each line
    free_text: bool = False  # the answer may be the user's own words
    kind: QuestionKind = "choice"
    choices: tuple[Option, ...] = ()  # the same options with their meanings; by default worked out from the labels
    call: str = ""  # the id of the tool call that it is about
    tool: str = ""  # for a permission: the tool, and its command, file or address
    subject: str = ""
    reason: str = ""  # for a permission: why it asks, for a front end that shows the subject apart from `text`

    def __post_init__(self) -> None:
        if not self.choices:
            kinds: dict[str, OptionKind] = {YES: "yes", NO: "no"}
            choices = tuple(Option(label, kinds.get(label, "other")) for label in self.options)
            msgspec.structs.force_setattr(self, "choices", choices)

    @classmethod
    def of(cls, text: str, choices: Sequence[Option], **more: Any) -> "Question":
        """Makes a question from options that have kinds or descriptions."""
        return cls(text, tuple(choice.label for choice in choices), choices=tuple(choices), **more)

    def read(self, reply: str | None) -> Answer:
        """Works out what a front end's reply means. A plain "Yes" is the narrowest yes that is on offer."""
        if reply is None:
            return Answer("nobody")
        kinds = {choice.label: choice.kind for choice in self.choices}
        if reply in kinds:
            return Answer(kinds[reply], reply if kinds[reply] == "other" else "")
        if reply == YES and self.kind == "permission":
            return Answer("yes")
        if "no" in kinds.values() and reply.startswith(f"{NO}:"):
            return Answer("no", reply.removeprefix(f"{NO}:").strip())
        return Answer("other", reply)
