import pytest

from tests.support.model import bash, call, edit, held, say, write
from tests.support.terminal import Terminal


@pytest.mark.parametrize(
    ("key", "said", "text"), [("a", "Applied", "2"), ("r", "Rejected", "1"), ("", "Not applied", "1")]
)
def test_a_spinner_a_word_level_diff_and_a_question(project, key, said, text):
    project.write({"a.py": "total = 1\n"}).model.script[:] = [slow := held(edit("a.py", "1", "2"))]
    with Terminal(project, "run", "x") as terminal:
        terminal.expect("Thinking")
        slow.gate.set()
        terminal.expect("Apply this change?")
        assert "\x1b[7;31m1" in terminal.raw and "\x1b[7;32m2" in terminal.raw
        assert "No new errors" in terminal.text
        terminal.type(f"{key}\n")
        terminal.expect(said)
    assert project.read("a.py") == f"total = {text}\n"


def test_a_command_that_fails_shows_its_exit_status(project):
    project.model.script[:] = [bash("ls missing"), say("It is not there.")]
    with Terminal(project, "run", "x") as terminal:
        terminal.expect("✗ Bash ls missing · exit ")


def test_text_from_the_model_cannot_control_the_terminal(project):
    project.model.script[:] = [write("f", "\x1b]0;title\x07\n"), say("\x1b[2J[bold]hi")]
    with Terminal(project, "run", "x") as terminal:
        terminal.expect("Apply this change?")
        assert "\x1b[2J" not in terminal.raw and "\x1b]" not in terminal.raw
        assert "[bold]hi" in terminal.text


def test_with_no_model_the_embedded_one_is_offered_with_its_size(project):
    del project.env["LSP_AGENT_MODEL"]
    with Terminal(project, "run", "x") as terminal:
        terminal.expect("A number or a name")
        terminal.send("", "Trust ")
        terminal.send("n", "GB download, made once")
        terminal.type("n\n")
        terminal.expect("--model local")
        assert terminal.process.wait(20) == 2


def test_trust_is_asked_for_once(project):
    project.write({".lsp-agent/config.toml": 'mode = "accept-edits"'}).model.script[:] = [write("f", "x")]
    with Terminal(project, "run", "x") as terminal:
        terminal.expect('sets mode = "accept-edits"')
        terminal.type("y\n")
        terminal.expect("Applied")
    assert project.run(write("g", "x")).result["proposal"]["applied"]


def test_a_todo_list_and_a_question_with_several_answers(project):
    asked = {
        "question": "Which?",
        "options": [{"label": "Red", "description": "warm"}, "Rose", "Blue"],
        "multiSelect": True,
    }
    todos = call("TodoWrite", todos=[{"content": "Paint", "status": "in_progress"}])
    project.model.script[:] = [todos, slow := held(call("AskUserQuestion", questions=[asked])), say("Thanks.")]
    with Terminal(project, "run", "x") as terminal:
        terminal.see("◐ Paint")
        slow.gate.set()
        terminal.see("Red: warm", "2. Rose", "Numbers, such as 1 3, or type your own words:")
        terminal.send("3 1", "Thanks.")
    assert project.model.results[-1] == "Which?\nRed\nBlue"


def test_run_imports_nothing_of_the_chat(project):
    project.env["PYTHONVERBOSE"] = "1"
    imported = project.cli("run", "x").stderr
    assert "lsp_agent.cli.commands.run" in imported
    assert not [name for name in ("lsp_agent.cli.chat", "'prompt_toolkit", "'PIL", "'rich") if name in imported]
