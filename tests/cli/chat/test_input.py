import re
import signal

from tests.support.model import bash, held, say, write
from tests.support.project import eventually
from tests.support.terminal import ENTER, ESC, TAB, UP, ctrl

KEY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7"


def test_several_lines_and_completion(project, chat):
    project.write({"src/receipt.py": "TOTAL = 41\n"})
    terminal = chat(say("Seen."))
    terminal.type(f"one{ctrl('j')}two\\{ENTER}three{ESC}{ENTER}")
    terminal.paste("four\r\nfive ")
    terminal.type("@rece")
    terminal.see("@src/receipt.py")
    terminal.type(TAB + ENTER)
    terminal.send("please", "Seen.")
    assert "one\ntwo\nthree\nfour\nfive @src/receipt.py please" in project.model.told
    assert "TOTAL = 41" in project.model.told
    terminal.type("/comp")
    terminal.see("Summarises the conversation")
    terminal.send("", "› /compact")
    terminal.type(ctrl("c"))
    terminal.send("/resmue", "Did you mean /resume?")
    terminal.send("/help", "/undo", "/review", "Ctrl+O")


def test_history_is_private_holds_no_secret_and_outlives_the_chat(project, chat):
    terminal = chat(say("First."), say("Second."), env={"SHOP_API_KEY": KEY})
    terminal.send("remember me", "First.")
    terminal.send(f"my key is {KEY}", "Second.")
    terminal.send("/quit", "To go on: lsp-agent chat --resume")
    assert terminal.process.wait(20) == 0
    [stored] = project.home.rglob("history.json")
    assert stored.stat().st_mode & 0o077 == 0 and KEY not in stored.read_text()

    terminal = chat(say("Third."), flags=["--no-save"])
    terminal.type(UP)
    terminal.see("› remember me")
    terminal.send(" not", "Third.")
    terminal.type(ctrl("d"))
    assert terminal.process.wait(20) == 0
    assert not any(b"remember me not" in path.read_bytes() for path in project.home.rglob("*") if path.is_file())


def test_typing_steers_the_turn_and_a_command_waits_for_its_end(project, chat):
    terminal = chat(slow := held(say("Started.")), say("Steered."))
    terminal.send("go", "Type to steer")
    eventually(lambda: project.model.requests)
    terminal.send("use tabs", "↳ use tabs")
    terminal.send("/mode", "↳ /mode")
    slow.gate.set()
    terminal.see("Which mode?")
    assert project.model.requests[-1]["messages"][-1]["content"] == "use tabs"
    assert re.search(r"Started\.\s+› use tabs\s+Steered\.\s+› /mode", terminal.screen)


def test_escape_cancels_and_gives_back_what_the_model_was_not_told(project, chat):
    terminal = chat(held(say("Never.")), say("Again."))
    terminal.send("go", "Type to steer")
    eventually(lambda: project.model.requests)
    terminal.send("use tabs", "↳ use tabs")
    terminal.type(ESC)
    terminal.see("Cancelled.", "› use tabs", without="Esc cancels")
    terminal.send(" now", "Again.")
    assert project.model.told.count("use tabs") == 1 and "use tabs now" in project.model.told


def test_a_command_is_sent_to_the_background(project, chat):
    terminal = chat(bash("echo $((6 * 7)); sleep 100"), say("Moving on."), flags=["--mode", "bypass"])
    terminal.send("go", "│ 42", "Ctrl+B")
    terminal.type(ctrl("b"))
    terminal.see("Moving on.")
    assert "The user sent it to the background" in project.model.results[-1]


def test_a_dropped_file_is_attached_and_a_pasted_sentence_is_not(project, chat):
    (outside := project.home / "my notes.txt").write_text("the cellar is damp")
    terminal = chat(say("One."), say("Two."))
    terminal.paste(f"see '{outside}'")
    terminal.send("", "One.")
    assert "cellar" not in project.model.told
    terminal.paste(f"'{outside}' ")
    terminal.send("sum it up", "Two.")
    assert "the cellar is damp" in project.model.told


def test_ctrl_c_twice_leaves_and_shift_tab_changes_the_mode(chat):
    terminal = chat()
    terminal.type("\x1b[Z")
    terminal.see("accept-edits")
    terminal.type(ctrl("c"))
    terminal.see("again to leave")
    terminal.type(ctrl("c"))
    assert terminal.process.wait(20) == 0


def test_closing_the_window_cleans_up_after_an_unsaved_chat(project, chat):
    terminal = chat(write("a.txt", "a draft"), flags=["--no-save"])
    terminal.send("go", "❯ 1. Yes")
    assert list(project.home.rglob("offers/*"))
    terminal.process.send_signal(signal.SIGHUP)
    assert terminal.process.wait(20) == 130
    assert not list(project.home.rglob("offers/*"))


def test_without_a_terminal_it_says_what_to_use(project):
    done = project.cli("chat")
    assert done.returncode == 2 and "lsp-agent run" in done.stderr
