import pytest

from lsp_agent.agent.questions import Option, Question
from lsp_agent.cli.display.answers import chosen
from tests.support.model import bash, call, edit, held, say
from tests.support.project import eventually
from tests.support.terminal import DOWN, ENTER, ESC, ctrl

GAP = "".join(f"line_{number} = {number}\n" for number in range(10))


def test_hunk_by_hunk_with_a_reason(project, chat):
    project.write({"a.txt": f"top one\n{GAP}end one\n"})
    terminal = chat(
        edit("a.txt", "top one", "top two") + edit("a.txt", "end one", "end two"), say("Both."), say("Noted.")
    )
    terminal.send("go", "Apply this change?", "❯ 1. Yes")
    assert "\x1b[7;31mone" in terminal.raw and "\x1b[7;32mtwo" in terminal.raw
    terminal.send(DOWN, "Apply hunk 1 of 2?")
    terminal.send("y", "Apply hunk 2 of 2?")
    assert "two" not in project.read("a.txt")
    terminal.send("keep the end", "Applied 1 hunk", "Rejected 1 hunk", "Noted.")
    assert project.read("a.txt") == f"top two\n{GAP}end one\n"
    assert "a.txt:12: keep the end" in project.model.told
    terminal.send("/undo", "Reversed")
    assert "two" not in project.read("a.txt")


def test_a_hunk_that_needs_the_rest_gets_a_warning(project, chat):
    project.write({"a.py": (before := f"old = 1\n{GAP}print(old)\n")})
    terminal = chat(edit("a.py", "old", "new", replace_all=True))
    terminal.send("go", "No new errors", "Apply this change?")
    terminal.send("h", "Apply hunk 1 of 2?")
    terminal.send("y", "Apply hunk 2 of 2?")
    terminal.send("n", "Without the other hunks, this adds", "a.py:12")
    terminal.send("", "Not applied: 2 hunks", "a change awaits /review")
    assert project.read("a.py") == before
    terminal.send("/review", "❯ 1. Yes")
    terminal.send("1", "Applied 2 hunks")
    assert project.read("a.py") == before.replace("old", "new")


def test_words_refine_the_change_and_escape_keeps_it(project, chat):
    project.write({"a.txt": "one\n"})
    terminal = chat(edit("a.txt", "one", "two"), say("Two."), edit("a.txt", "two", "three"), say("Three."))
    terminal.send("go", "❯ 1. Yes")
    terminal.send("make it three", "+three", "❯ 1. Yes")
    terminal.type(ESC)
    terminal.see("a change awaits /review")
    assert project.read("a.txt") == "one\n"
    terminal.send("/accept", "Applied.")
    assert project.read("a.txt") == "three\n"


def test_a_change_is_offered_again_after_a_no_but_not_after_later(project, chat):
    project.write({"a.txt": "one\n"})
    terminal = chat(*[edit("a.txt", "one", "two"), say("Two.")] * 2, say("Because."))
    terminal.send("go", "❯ 1. Yes")
    terminal.send("n", "Rejected 1 hunk")
    terminal.send("do it after all", "❯ 1. Yes")
    terminal.send("l", "a change awaits /review")
    terminal.send("!echo $((6 * 7))", "│ 42", "a change awaits /review")
    terminal.send("why?", "Because.", "a change awaits /review")
    assert terminal.screen.count("\n+two") == 2


def test_a_command_on_a_draft_shows_the_draft_and_takes_a_reason(project, chat):
    project.write({"a.txt": "one\n"})
    commands = [call("Bash", command=f"touch {name}", outside=True) for name in ("made", "other")]
    terminal = chat(edit("a.txt", "one", "two"), *commands, say("Finished."))
    terminal.send("go", "\n+two", "then run Bash: touch made", "or type why not")
    terminal.send("use another name", "then run Bash: touch other")
    assert "the user said no: use another name" in project.model.results[-1]
    terminal.send("", "Finished.")
    assert project.tree() == {"a.txt": b"two\n", "other": b""}


def test_an_enter_meant_for_a_message_agrees_to_nothing(project, chat):
    terminal = chat(slow := held(bash("touch made")), say("Finished."))
    terminal.send("go", "Type to steer")
    eventually(lambda: project.model.requests)
    terminal.type("half a thought")
    terminal.see("› half a thought")
    slow.gate.set()
    terminal.see("1. Yes, once", without="❯")
    terminal.type(ENTER)
    terminal.send("n", "Finished.", "› half a thought")
    terminal.type(ctrl("c"))
    assert project.tree() == {}


def options(*labels):
    return tuple(Option(f"id of {label}", label) for label in labels)


COLOURS = options("Red", "Green", "Grey")


@pytest.mark.parametrize(
    ("question", "typed", "answer"),
    [
        (Question("?"), "", "No"),
        (Question("?"), "Y", "Yes"),
        (Question("?"), "no, too slow", "No: too slow"),
        (Question("?"), "yes but later", "No: yes but later"),
        (Question("?"), "x", None),
        (Question("?", COLOURS), "gre", None),
        (Question("?", COLOURS), "2", "Green"),
        (Question("?", COLOURS), "1 2", None),
        (Question("?", COLOURS, multiple=True), "3, 1", "Red\nGrey"),
        (Question("?", COLOURS, free_text=True), "2 shades of blue", "2 shades of blue"),
        (Question("?", options("2", "1")), "1", "1"),
    ],
)
def test_what_typed_words_mean(question, typed, answer):
    assert chosen(question, typed) == (answer and question.read(answer))
