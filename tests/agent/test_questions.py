import pytest

from lsp_agent.agent.events import ToolFinished
from lsp_agent.agent.questions import Answer, Option, Question
from tests.support.model import bash, call, edit
from tests.support.project import Listener

PERMISSION = Question.of(
    "Allow?", [Option("Yes, once", "yes"), Option("Always", "always"), Option("No", "no")], kind="permission"
)


@pytest.mark.parametrize(
    ("reply", "meaning"),
    [
        ("Always", Answer("always")),
        ("Yes", Answer("yes")),
        ("No: use make", Answer("no", "use make")),
        ("This conversation", Answer("other", "This conversation")),  # not on offer, so it grants nothing
        (None, Answer("nobody")),
    ],
)
def test_what_a_reply_means(reply, meaning):
    assert PERMISSION.read(reply) == meaning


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
