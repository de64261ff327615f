"""A question as a Markdown file: all that there is to read, with boxes to tick and room to write."""

import re

from lsp_agent.agent.questions import Answer, Question
from lsp_agent.text.lines import fenced, one_line, to_lf
from lsp_agent.text.markdown import inert
from lsp_agent.text.terminal import escape_controls

_HEADING = "## Your answer"
_BOX = re.compile(r"^- \[(.?)\] (\d+)\. .*\n?", re.MULTILINE)


def sheet_for(question: Question) -> str:
    """Returns the Markdown that shows a question, with room for its answer."""
    parts = ["# A question from the agent", inert(to_lf(question.detail).strip()), fenced(question.text, "text")]
    if question.proposal:
        parts += [
            f"Answering yes applies this change ({question.proposal.check}):",
            fenced(question.proposal.diff, "diff"),
        ]
    ways = ["Choose an answer from the code actions."]
    if question.multiple:
        ways.append("To give several answers, put an x in their boxes first.")
    if question.free_text:
        ways.append("To use your own words, write them at the end first.")
    elif question.refusal:
        ways.append("To say no with a reason, write it at the end first.")
    boxes = (f"- [ ] {number}. {one_line(option)}" for number, option in enumerate(question.options, 1))
    listed = "\n".join(box if question.multiple else box.removeprefix("- [ ] ") for box in boxes)
    parts.append(" ".join(ways))
    parts += [_HEADING, inert(listed)] if question.multiple else [inert(listed), _HEADING]
    return escape_controls("\n\n".join(filter(None, parts))) + "\n\n\n"


def written_answer(question: Question, sheet: str) -> Answer | None:
    """Returns what the user has ticked and written, as far as the question takes such an answer."""
    _, heading, form = to_lf(sheet).rpartition(f"\n{_HEADING}\n")
    if not heading:
        return None
    numbers = {int(number) for mark, number in _BOX.findall(form) if mark.strip() and question.multiple}
    ticked = tuple(option for number, option in enumerate(question.choices, 1) if number in numbers)
    words = _BOX.sub("", form).strip()
    if words and question.free_text:
        return Answer(ticked, words)
    if ticked:
        return Answer(ticked)
    return Answer((question.refusal,), words) if words and question.refusal else None
