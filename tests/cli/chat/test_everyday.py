from tests.support.model import Turn, bash, call, edit, held, say, write
from tests.support.terminal import ENTER, ESC


def test_an_edit_and_an_answer_are_shown_and_are_the_same_when_resumed(project, chat):
    project.write({"a.txt": "old\n"})
    question = call("AskUserQuestion", questions=[{"question": "Which colour?", "options": ["Red", "Green"]}])
    turns = (question, edit("a.txt", "old", "new"), bash("echo FAILED; exit 1"), Turn("Ready.", usage=(64_000, 1)))
    terminal = chat(*turns, flags=["--mode", "bypass"])
    terminal.send("go", "Which colour?", "❯ 1. Red")
    terminal.send("2", "Applied. /undo", "context 50%")
    live = terminal.screen.partition("› go")[2].partition("Applied. /undo")[0]
    assert "│ -old" in live and "│ +new" in live and "exit 1" in live and "Which colour?\n  Green" in live
    resumed = chat(flags=["--continue"])
    resumed.see("Applied. /undo", "context 50%")
    assert resumed.screen.partition("› go")[2].partition("Applied. /undo")[0] == live


def test_rewind_draws_the_rest_and_gives_the_message_back(project, chat):
    project.write({"a.txt": "old\n"})
    terminal = chat(say("A heron."), edit("a.txt", "old", "new"), say("Edited."), flags=["--apply"])
    terminal.send("Name a bird", "A heron.")
    terminal.send("Edit it", "Applied. /undo")
    terminal.send("/rewind", "❯ 1. Edit it  Turn 2 · ")
    terminal.send("", "Took back its changes to a.txt", "─\n› Edit it\n─")
    after = terminal.screen.partition("Rewound")[2]
    assert "A heron." in after and "Edited." not in after
    assert project.read("a.txt") == "old\n"


def test_a_silent_model_is_named_with_how_long_it_has_been(chat):
    terminal = chat(never := held(say("Never.")))
    terminal.send("go", "Waiting for openai-compatible/scripted (")
    never.gate.set()


def test_a_failed_turn_is_retried(chat):
    terminal = chat(Turn("bad thing", status=400), say("It works now."))
    terminal.send("go", "/retry tries again")
    terminal.send("/retry", "It works now.")


def test_vi_keys_edit_and_esc_still_cancels(project, chat):
    terminal = chat(never := held(say("Never.")))
    terminal.send("/settings vi_keys true", "vi_keys = true")
    terminal.type("wrong words here" + ESC)
    terminal.see("NORMAL")
    terminal.type("0ceright" + ENTER)
    terminal.see("› right words here", "Type to steer", without="NORMAL")
    terminal.type(ESC)
    terminal.see("Cancelled")
    never.gate.set()


def test_it_rings_only_for_a_user_who_is_away(chat):
    terminal = chat(say("Quick."), bash("touch x"), say("Slow."))
    terminal.send("/settings bell_after 600", "bell_after = 600")
    terminal.send("go", "Quick.")
    assert "\a" not in terminal.raw.partition("bell_after = 600")[2]
    terminal.send("/settings bell_after 0.000001", "bell_after = 1e-06")
    rung = terminal.raw.count("\a")
    terminal.send("again", "Allow Bash")
    terminal.until(lambda: terminal.raw.count("\a") > rung)
    rung = terminal.raw.count("\a")
    terminal.send("n", "Slow.")
    terminal.until(lambda: terminal.raw.count("\a") > rung)


def test_a_question_says_once_what_always_allows(chat):
    terminal = chat(bash("touch x"))
    terminal.send("go", "Allow Bash: touch x", "3. Always  Always allow")
    assert "go on allowing" not in terminal.screen


def test_the_everyday_commands(project, chat):
    project.git("init", "-q")
    project.git("commit", "-qm", "Start", "--allow-empty")
    project.write({"mine.py": "print(cuont)\n"})
    terminal = chat(write("AGENTS.md", "Run make.\n"), say("Written."), say("A bug."))
    terminal.send("/init", "Apply this change?")
    terminal.send("later", "Not applied")
    terminal.send("/diff")
    terminal.until(lambda: "+Run make." in terminal.screen.partition("› /diff")[2])
    terminal.send("/context", "tokens")
    terminal.send("/permissions", "not trusted")
    terminal.send("/clear")
    terminal.see("› /clear", without="awaits /review")
    terminal.send("/login returns 500, why?", "A bug.")
    terminal.send("/check", "Adds 1 error", "mine.py:1")
    assert "Written." not in str(project.model.requests[-1])
