"""A question from the core to the user, and its answer."""

from collections.abc import Collection
from typing import Literal

import msgspec

from lsp_agent.agent.summary import ProposalSummary

# `task`, `conversation` and `always` are a yes that also holds for later calls, for that long.
OptionKind = Literal["yes", "task", "conversation", "always", "no", "other"]
QuestionKind = Literal["permission", "trust", "plan", "review", "choice"]


class Option(msgspec.Struct, frozen=True):
    """One way to answer a question. A front end shows the label, and answers with the id."""

    id: str
    label: str
    kind: OptionKind = "other"
    description: str = ""


YES, NO = Option("yes", "Yes", "yes"), Option("no", "No", "no")


class Answer(msgspec.Struct, frozen=True):
    """The options that the user chose, and the reason for a no or their own words. With neither, nobody answered."""

    chosen: tuple[Option, ...] = ()
    text: str = ""

    @property
    def kind(self) -> OptionKind | Literal["nobody"]:
        """What it means."""
        if self.chosen:
            return self.chosen[0].kind
        return "other" if self.text else "nobody"

    @property
    def agrees(self) -> bool:
        """Whether it is a yes, for however long."""
        return self.kind in ("yes", "task", "conversation", "always")

    def __str__(self) -> str:
        labels = [option.label for option in self.chosen]
        if self.kind == "no" and self.text:
            return f"{labels[0]}: {self.text}"
        return "\n".join(filter(None, [*labels, self.text]))


NOBODY = Answer()


def written_no(reason: str) -> str:
    """Returns a no with its reason in the form that `Question.read` takes, and that a journal stores."""
    return f"{NO.label}: {reason}"


class Question(msgspec.Struct, frozen=True):
    """Something that the user is asked."""

    text: str
    choices: tuple[Option, ...] = (YES, NO)  # the last one does least
    optional: bool = False  # not worth holding up the task for, unless it can be put right before the user
    proposal: ProposalSummary | None = None  # what a yes would apply
    detail: str = ""  # Markdown to show above it, such as a plan
    multiple: bool = False  # the answer may be several options
    free_text: bool = False  # the answer may be the user's own words
    kind: QuestionKind = "choice"
    short_text: str = ""  # `text` without what the options' descriptions say; by default, all of it
    call: str = ""  # the id of the tool call that it is about
    tool: str = ""  # for a permission: the tool, and its command, file or address
    subject: str = ""
    reason: str = ""  # for a permission: why it asks, for a front end that shows the subject apart from `text`

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "short_text", self.short_text or self.text)

    @property
    def options(self) -> tuple[str, ...]:
        """The options' labels."""
        return tuple(option.label for option in self.choices)

    @property
    def refusal(self) -> Option | None:
        """The option that says no, and may come with a reason."""
        return next((option for option in self.choices if option.kind == "no"), None)

    @property
    def least(self) -> Answer:
        """The answer that does least, which is what dismissing the question means."""
        return Answer(self.choices[-1:])

    def answer(self, ids: Collection[str], text: str = "") -> Answer | None:
        """Makes the answer that has these options and words. Returns None if the question does not take it."""
        chosen = tuple(option for option in self.choices if option.id in ids)
        if len(chosen) != len(set(ids)) or (len(chosen) > 1 and not self.multiple):
            return None
        if text and not (self.free_text or chosen == (self.refusal,)):
            return None
        return Answer(chosen, text) if chosen or text else None

    def read(self, reply: str | None) -> Answer:
        """Reads an answer that was given as text, as by a script: labels, `No: ` and a reason, or other words.

        A plain "Yes" to a permission allows it once.
        """
        if reply is None:
            return NOBODY
        by_label = {option.label: option for option in self.choices}
        if reply in by_label:
            return Answer((by_label[reply],))
        if reply == YES.label and self.kind == "permission":
            return Answer((YES,))
        if self.refusal and reply.startswith(written_no("").rstrip()):
            return Answer((self.refusal,), reply.partition(":")[2].strip())
        lines = reply.split("\n")
        chosen = tuple(by_label[line] for line in lines if line in by_label and self.multiple)
        words = "\n".join(line for line in lines if not (chosen and line in by_label))
        return Answer(chosen, words) if reply else self.least
