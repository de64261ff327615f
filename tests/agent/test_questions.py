import pytest

from lsp_agent.agent.events import ToolFinished
from lsp_agent.agent.questions import NO, NOBODY, YES, Answer, Option, Question
from tests.support.model import bash, call, edit
from tests.support.project import Listener

ONCE, ALWAYS = Option("yes", "Yes, once", "yes"), Option("always", "Always", "always")
PERMISSION = Question("Allow?", (ONCE, ALWAYS, NO), kind="permission")


@pytest.mark.parametrize(
    ("reply", "meaning"),
    [
        ("Always", Answer((ALWAYS,))),
        ("Yes", Answer((YES,))),
        ("No: use make", Answer((NO,), "use make")),
        ("This conversation", Answer((), "This conversation")),  # not on offer, so it grants nothing
        ("Always\nNo", Answer((), "Always\nNo")),
        (None, NOBODY),
    ],
)
def test_what_a_reply_in_text_means(reply, meaning):
    assert PERMISSION.read(reply) == meaning


@pytest.mark.parametrize(
    ("ids", "text"), [([], ""), (["Always"], ""), (["yes", "always"], ""), (["yes"], "but not there"), ([], "Always")]
)
def test_an_answer_that_a_question_does_not_take_is_none(ids, text):
    assert PERMISSION.answer(ids, text) is None


def test_a_permission_names_its_call(project):
    user = Listener("No")
    project.write({".env": "A=1\n"}).act(call("Read", file_path=".env"), frontend=user)
    (question,) = user.questions
    (finished,) = (event for event in user.events if isinstance(event, ToolFinished))
    assert (question.kind, question.tool, question.subject) == ("permission", "Read", ".env")
    assert question.call == finished.call
    assert (question.choices[0].kind, question.choices[-1].kind) == ("yes", "no")


def test_tool_events_have_a_kind_a_diff_and_an_exit_status(project):
    user = Listener()
    steps = edit("f", "a", "b"), edit("f", "b", "c"), bash("exit 7")
    project.write({"f": "a\n"}).act(*steps, frontend=user, mode="bypass")
    _, second, command = (event for event in user.events if isinstance(event, ToolFinished))
    assert (second.kind, second.locations) == ("edit", ("f",))
    assert second.diff.endswith("-b\n+c\n")
    assert (command.kind, command.exit_status, command.failed) == ("execute", 7, False)
