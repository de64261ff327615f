from pathlib import Path

import pytest

from lsp_agent.agent.questions import Option, Question
from lsp_agent.server.tasks.question_sheet import sheet_for, written_answer
from tests.support.editor import at
from tests.support.model import bash, call, edit, held, outside, say, write
from tests.support.project import eventually

CODE = "import os\n\n\ndef total(items):\n    return sum(itemz)\n\n\ndef other():\n    pass\n"
DIAGNOSTIC = {"range": at(4), "message": "Undefined name `itemz`", "severity": 0, "source": "lint"}
SHOWS = {"showDocument": {"support": True}}


def test_actions_need_no_model_and_fix_comes_first(project, editor):
    e = editor().open("a.py", CODE)
    titles = [title.split()[0] for title in e.actions("a.py", 4, diagnostics=[DIAGNOSTIC])]
    assert titles == ["Fix:", "Fix", "Explain", "Refactor", "Document", "Write", "Open"]
    assert list(e.actions("a.py", 4, diagnostics=[DIAGNOSTIC], only=["quickfix"])) == [
        "Fix: Undefined name `itemz`",
        "Fix all errors in this file",
    ]
    assert (e.actions("a.py", 1), project.model.requests) == ({}, [])


@pytest.mark.parametrize("title", ["Fix", "Refactor", "Document"])
def test_a_quick_action_carries_its_definition_and_takes_one_request(project, editor, title):
    project.write({"a.py": CODE}).model.script[:] = [
        slow := held(say("```py\ndef total(items):\n    return sum(items)\n```"))
    ]
    e = editor().open("a.py")
    e.choose("a.py", 4, title, diagnostics=[DIAGNOSTIC])
    eventually(lambda: project.model.requests)
    e.type("a.py", "import os", "import os\nimport sys")
    slow.gate.set()
    e.choose("a.py", 5, "Accept this hunk")
    assert e.buffers["a.py"] == CODE.replace("itemz", "items").replace("os", "os\nimport sys")
    assert len(project.model.requests) == 1
    assert "def total" in project.model.told and "def other" not in project.model.told


def quick(project, e, action, row, prompt, block):
    project.model.script[:] = [say(f"```py\n{block}```")]
    return e.command("run", action=action, prompt=prompt, uri=e.uri("a.py"), range=at(row), wait=True)


@pytest.mark.parametrize("action", ["edit", "fix"])
def test_a_second_action_on_the_same_lines_refines_the_first(project, editor, action):
    project.write({"a.py": CODE}).model.script[:] = [
        edit("a.py", "import os\n", "import os\nimport re\nimport sys\nimport time\nimport uuid\n"),
        edit("a.py", "sum(itemz)", "sum(itemz) + 1  # noqa: E501"),
        say("Done."),
    ]
    e = editor().open("a.py")
    first = e.command("run", prompt="Add one.", wait=True)
    refined = "def total(items):\n    return sum(items) + 1  # noqa: E501\n"
    second = quick(project, e, action, 4, "Undefined name `itemz`", refined)
    assert (second["status"], second["conversation"]) == ("done", first["conversation"])
    assert "lines 8-9" in project.model.told and "only silences" not in project.model.told

    elsewhere = quick(project, e, "edit", 8, "Return one.", "def other():\n    return 1\n")
    assert elsewhere["conversation"] != first["conversation"]
    assert e.command("accept", proposal=first["conversation"])["ok"]
    assert f"import uuid\n\n\n{refined}\n\ndef other():\n    pass\n" in e.buffers["a.py"]


def test_an_edit_of_lines_that_a_proposal_removes_is_a_proposal_of_its_own(project, editor):
    project.write({"a.py": CODE})
    e = editor().open("a.py")
    first = e.run(edit("a.py", "\n\ndef other():\n    pass\n", ""), say("Done."))
    second = e.run(say("```py\nLIMIT = 1\n```"), action="edit", uri=e.uri("a.py"), range=at(7, 8))
    assert second["conversation"] != first["conversation"] and e.command("accept")["ok"]
    assert e.buffers["a.py"].endswith("    return sum(itemz)\n\n\nLIMIT = 1\n")


def test_an_explanation_opens_as_markdown_without_focus_and_changes_nothing(project, editor):
    project.write({"a.py": CODE}).model.script[:] = [edit("a.py", "os", "re"), say("It **sums**.")]
    e = editor(window=SHOWS).open("a.py")
    e.choose("a.py", 4, "Explain")
    (shown,) = eventually(lambda: e.heard("window/showDocument"))
    assert shown["uri"].endswith(".md") and shown["takeFocus"] is False
    assert Path(e.name(shown["uri"])).read_text() == "It **sums**.\n"
    assert not e.command("accept")["ok"]


def test_tests_are_written_to_a_new_file_and_reviewed_from_the_old(project, editor):
    project.write({"a.py": CODE}).model.script[:] = [write("test_a.py", "from a import total\n")]
    e = editor().open("a.py")
    e.choose("a.py", 3, "Write tests", last=4)
    eventually(lambda: "1 hunk to review in test_a.py. No new errors" in e.messages())
    e.choose("a.py", 0, "Accept all")
    assert project.read("test_a.py") == "from a import total\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# ai: double it\nx = 1\n", "x = 2\n"),
        ("x = 1  // AI: double it\r\n", "x = 2\r\n"),
        ("<!-- ai: double it -->\nx = 1", "x = 2"),
    ],
)
def test_an_ai_comment_is_carried_out_and_removed(project, editor, before, after):
    project.write({"f": before}).model.script[:] = [edit("f", "x = 1", "x = 2")]
    e = editor().open("f")
    e.choose("f", 0, "Do: double it")
    e.choose("f", 0, "Accept all")
    assert e.buffers["f"] == after


def test_progress_is_shown_and_cancels_while_another_task_goes_on(project, editor):
    project.write({"f": "a\n"}).model.script[:] = [call("Read", file_path="f"), slow := held(say("late"))]
    e = editor(window={"workDoneProgress": True}).open("f")
    task = e.command("run", prompt="Take long.")["task"]
    eventually(lambda: len(project.model.requests) == 2)
    assert e.run(say("Quick."))["text"] == "Quick."
    assert "Cancel the agent's work" in e.actions("f", 0)
    e.notify("window/workDoneProgress/cancel", {"token": task})

    def updates():
        return [params["value"] for params in e.heard("$/progress") if params["token"] == task]

    eventually(lambda: updates()[-1] == {"kind": "end", "message": "cancelled"})
    assert updates()[0]["title"] == "Take long."
    assert "Read f" in [update["message"] for update in updates()]
    slow.gate.set()


def test_a_question_is_a_dialog_where_the_editor_has_them(project, editor):
    e = editor(window={"showMessage": {}})
    e.answers["window/showMessageRequest"] = {"title": "Yes"}
    assert e.run(write(".envrc", "x"))["proposal"]
    assert ".envrc" in e.heard("window/showMessageRequest")[0]["message"]


def test_and_a_diagnostic_with_actions_where_it_has_not(project, editor):
    project.model.script[:] = [write(".envrc", "x")]
    e = editor().open("f", "a\n")
    e.command("run", prompt="Do it.")
    assert ".envrc" in eventually(lambda: e.marks("f"))[0]["message"]
    e.choose("f", 0, "Yes")
    eventually(lambda: e.marks(".envrc") and not e.marks("f"))


SCRIPT = "cat > notes <<'END'\n" + "a line\n" * 20 + "```\n## Your answer\n\x1b[2Kthe last line\nEND"


def read_question(e):
    e.choose("f", 0, "Read the whole question")
    sheet = e.name(eventually(lambda: e.heard("window/showDocument"))[-1]["uri"])
    e.open(sheet, Path(sheet).read_text())
    return sheet


@pytest.mark.parametrize("window", [SHOWS, {**SHOWS, "showMessage": {}}])
def test_a_long_question_is_read_whole_and_refused_with_a_reason(project, editor, window):
    project.model.script[:] = [bash(SCRIPT)]
    e = editor(window=window).open("f", "a\n")
    e.command("run", prompt="Do it.")
    sheet = read_question(e)
    assert SCRIPT.replace("\x1b", r"\x1b") in e.buffers[sheet]
    assert all(
        title.startswith(("Yes", "No", "This", "Always", "Trust", "Cancel", "Send")) for title in e.actions(sheet, 0)
    )
    assert all(len(title) < 110 and "\n" not in title for title in e.actions("f", 0))
    e.type(sheet, "## Your answer\n\n", "## Your answer\n\nUse Write.")
    e.choose(sheet, 0, "Answer: No: Use Write.")
    eventually(lambda: len(project.model.requests) == 2)
    assert "the user said no: Use Write." in project.model.results[-1]
    assert not Path(sheet).exists() and not project.tree()


@pytest.mark.parametrize(
    ("kind", "ticks", "words", "answer"),
    [
        ({"multiple": True}, "13", "", "Red\nBlue"),
        ({"multiple": True, "free_text": True}, "2", "Teal", "Green\nTeal"),
        ({"free_text": True}, "", "Teal,\nor cyan", "Teal,\nor cyan"),
        ({"multiple": True}, "", "Teal", ""),
        ({}, "1", "Teal", ""),
    ],
)
def test_a_sheet_shows_the_detail_and_takes_only_the_answers_that_the_question_allows(kind, ticks, words, answer):
    colours = tuple(Option(label.lower(), label) for label in ("Red", "Green", "Blue"))
    question = Question("Which?", colours, detail="## Plan\n\n- [x] 1. Paint ![it](url)", **kind)
    sheet = sheet_for(question)
    assert "## Plan" in sheet and "![" not in sheet and written_answer(question, sheet) is None
    for number in ticks:
        sheet = sheet.replace(f"[ ] {number}", f"[x] {number}")
    assert str(written_answer(question, (sheet + words).replace("\n", "\r\n")) or "") == answer


def test_hunks_that_a_question_is_about_are_reviewed_by_answering_it(project, editor):
    project.write({"f": "a\n"}).model.script[:] = [edit("f", "a", "b"), outside("touch g")]
    e = editor(window=SHOWS).open("f")
    e.command("run", prompt="Do it.")
    assert "-a\n+b" in e.buffers[read_question(e)]
    assert not [title for title in e.actions("f", 0) if title.startswith(("Accept", "Reject"))]
    e.choose("f", 0, "No")
    eventually(lambda: "1 hunk to review" in e.messages())
    assert "Accept this hunk" in e.actions("f", 0)


def test_a_missing_model_is_offered_and_then_explained(project, editor):
    del project.env["LSP_AGENT_MODEL"]
    e = editor(window={"showMessage": {}})
    e.command("run", prompt="Do it.")
    eventually(lambda: "No model is configured" in e.messages())
    assert "GB" in e.heard("window/showMessageRequest")[0]["message"]
    e.notify("workspace/didChangeConfiguration", {"settings": {"lspAgent": {"model": "openai-compatible/x"}}})
    assert e.run(say("Hello."))["text"] == "Hello."


def test_a_markdown_file_is_a_chat(project, editor):
    project.write({"f": "a\n"}).model.script[:] = [edit("f", "a", "b"), say("Changed.\n## You\nnot a heading")]
    e = editor(window=SHOWS).open("f")
    e.choose("f", 0, "Open a chat")
    chat = e.name(eventually(lambda: e.heard("window/showDocument"))[0]["uri"])
    e.open(chat, Path(chat).read_text() + "Change it.\n").choose(chat, 0, "Send")
    eventually(lambda: "+b" in e.buffers[chat])
    e.choose(chat, 0, "Accept all")
    e.type(chat, "-->\n\n", "-->\n\nThanks.")
    e.choose(chat, 0, "Send")
    eventually(lambda: e.buffers[chat].count("## Agent") == 2)
    assert (e.buffers["f"], project.model.told) == ("b\n", "Change it.\nThanks.")


def test_what_is_typed_in_a_chat_meanwhile_starts_the_next_message(project, editor):
    project.model.script[:] = [slow := held(say("Hello."))]
    e = editor().open("x.chat.md", "Hi.\n")
    e.choose("x.chat.md", 0, "Send")

    def overtaken(params):
        e.answers["workspace/applyEdit"] = e.apply
        e.type("x.chat.md", "One more", "One more thing")
        return e.apply(params)

    e.answers["workspace/applyEdit"] = overtaken
    e.type("x.chat.md", "Hi.\n", "Hi.\nOne more\n")
    slow.gate.set()
    eventually(lambda: "## Agent" in e.buffers["x.chat.md"])
    assert e.buffers["x.chat.md"].startswith("Hi.\n\n## Agent\n\nHello.")
    assert e.buffers["x.chat.md"].endswith("-->\n\nOne more thing\n")


def test_a_patch_from_ci_is_loaded_for_review_and_cannot_reach_protected_places(project, editor):
    project.write({"f": "a\r\n"}).run(edit("f", "a", "b"), flags=["--patch", "../ci.patch"])
    project.cli("reject")
    e = editor().open("../ci.patch")
    e.choose("../ci.patch", 0, "Load this patch")
    eventually(lambda: e.marks("f"))
    assert e.command("accept")["ok"] and project.read("f") == "b\r\n"
    e.command("undo")
    assert "+b" in project.cli("accept", "--patch", "../ci.patch").stdout and project.read("f") == "a\r\n"
    project.write({"../bad.patch": "--- /dev/null\n+++ b/.envrc\n@@ -0,0 +1 @@\n+x\n"})
    assert project.cli("accept", "--apply", "--patch", "../bad.patch").returncode == 1
    assert list(project.tree()) == ["f"]
