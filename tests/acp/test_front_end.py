"""`lsp-agent acp`, through a client that is not ours."""

import base64
import re

from tests.acp.driver import AcpEditor
from tests.support.model import bash, call, edit, held, say, write
from tests.support.project import require

RATE = "def rate(amount: int) -> int:\n    return amount\n\n\n\n\n\n\nLIMIT = 1\n"
FILES = {"rate.py": RATE, "main.py": "from rate import rate\n\nprint(rate(1))\n"}
DONE = {"stopReason": "end_turn"}


def diffs(call):
    return {each["path"].rpartition("/")[2]: each for each in call["content"] if each["type"] == "diff"}


def test_a_task_is_repaired_offered_once_and_written_through_the_editor(project, model):
    before = project.write(FILES).tree()
    with AcpEditor(project) as editor:
        assert editor.new()["modes"]["currentModeId"] == "default"
        editor.type("rate.py", RATE + "UNSAVED = 2\n")

        def type_and_accept():
            assert project.tree() == before and not editor.sent("fs/write_text_file")
            editor.type("rate.py", RATE + "UNSAVED = 3\n")
            return "Accept"

        ended = editor.prompt(
            "Add a factor.",
            call("TodoWrite", todos=[{"content": "Add it", "status": "in_progress"}]),
            call("Read", file_path="rate.py") + call("Read", file_path="main.py"),
            edit("rate.py", "amount: int", "amount: int, factor: int"),
            say("Added."),
            edit("main.py", "rate(1)", "rate(1, 2)") + write("notes.md", "Factors.\n"),
            say("Repaired."),
            answers=[type_and_accept],
        )
        assert ended == DONE
        assert "UNSAVED = 2" in model.results[1] and "main.py:3" in model.told
        [offer] = [question["toolCall"] for question in editor.questions]
        assert "No new errors" in offer["title"]
        assert diffs(offer)["main.py"]["newText"].endswith("rate(1, 2))\n")
        assert diffs(offer)["notes.md"]["oldText"] is None
        assert project.read("rate.py") == RATE.replace("int)", "int, factor: int)") + "UNSAVED = 3\n"
        assert {each["path"] for each in editor.sent("fs/write_text_file")} == {str(project.root / n) for n in FILES}
        assert project.read("notes.md") == "Factors.\n"
        assert editor.updates("plan")[0]["entries"][0]["content"] == "Add it"
        started = next(each for each in editor.updates("tool_call") if each["title"] == "Edit rate.py")
        assert started["locations"] == [{"path": str(project.root / "rate.py")}]
        finished = next(e for e in editor.updates("tool_call_update") if e["toolCallId"] == started["toolCallId"])
        assert "factor" in diffs(finished)["rate.py"]["newText"]
        assert editor.said().endswith("Repaired.\n\nApplied.")

        assert editor.prompt("/undo") == DONE
        assert project.tree() == before | {"rate.py": (RATE + "UNSAVED = 3\n").encode()}


def test_rejecting_keeping_conflicts_and_modes(project):
    project.write({"a.txt": b"one\r\ntwo\r\n"})
    change = call("Read", file_path="a.txt"), edit("a.txt", "one", "1")
    with AcpEditor(project) as editor:
        editor.new()
        editor.prompt("Go.", *change, answers=["Reject"])
        assert "Rejected" in editor.said() and project.read("a.txt") == "one\r\ntwo\r\n"

        editor.prompt("Go.", *change, answers=[lambda: editor.type("a.txt", "mine\r\ntwo\r\n") or "Accept"])
        assert "changed meanwhile" in editor.said() and not editor.sent("fs/write_text_file")
        editor.prompt("/reject")
        editor.type("a.txt", "one\ntwo\n")  # saved, in an editor that keeps only LF in memory

        editor.prompt("Go.", *change, answers=["Keep as a draft"])
        editor.prompt("Why?", say("Because."))  # the same change is not offered again
        editor.prompt("/accept")
        assert project.read("a.txt") == "1\r\ntwo\r\n"

        editor.request("session/set_mode", sessionId=editor.session, modeId="accept-edits")
        editor.prompt("Go.", call("Read", file_path="a.txt"), edit("a.txt", "two", "2"))
        assert project.read("a.txt") == "1\r\n2\r\n" and editor.sent("fs/write_text_file")
        editor.prompt("/mode plan")
        assert editor.updates("current_mode_update")[0]["currentModeId"] == "plan"
        assert editor.new()["modes"]["currentModeId"] == "default"


def test_questions_cancelling_and_loading_in_a_new_process(project, model):
    with AcpEditor(project, files=False) as editor:
        editor.new()
        editor.prompt("Run it.", bash("echo hi > made.txt"), say("Ran."), answers=["Yes, once", None])
        assert "echo hi" in editor.questions[0]["toolCall"]["title"] and project.tree() == {}
        assert editor.received[-1]["result"] == {"stopReason": "cancelled"}

        never = held(say("Never."))
        assert editor.prompt("More.", lambda _: editor.cancel() or never) == {"stopReason": "cancelled"}
        never.gate.set()
        id = editor.session

    with AcpEditor(project, files=False) as editor:
        cwd = str(project.root)
        assert [each["sessionId"] for each in editor.request("session/list", cwd=cwd)["sessions"]] == [id]
        editor.request("session/load", sessionId=id, cwd=cwd, mcpServers=[])
        assert editor.said("user_message_chunk") == "Run it.More."
        assert editor.said().startswith("Ran.") and "/accept" in editor.said()
        [commands] = editor.updates("available_commands_update")
        assert "undo" in [each["name"] for each in commands["availableCommands"]]
        editor.session = id
        editor.prompt("/accept")
        assert project.read("made.txt") == "hi\n" and not editor.sent("fs/write_text_file")

        assert "no conversation" in editor.request("session/load", sessionId="gone", cwd=cwd, mcpServers=[])
        assert "absolute path" in editor.request("session/new", cwd="here", mcpServers=[])
        assert "`mode`" in editor.request("session/set_mode", sessionId=id, modeId="wild")
        refused = say("No such key.")
        refused.status = 401
        assert "No such key" in editor.prompt("Go.", refused)
        editor.request("session/close", sessionId=id)
        assert "no open session" in editor.prompt("Go.")


def test_what_is_typed_while_an_accept_writes_its_files_is_kept(project):
    project.write({"a": RATE, "b": RATE, "c": RATE})
    typed = {"b": RATE + "TYPED = 1\n", "c": RATE.replace("amount: int", "mine")}
    with AcpEditor(project) as editor:
        editor.new()
        editor.order(onWrite={str(project.root / name): text for name, text in typed.items()})
        editor.prompt("Go.", *(edit(name, "amount: int", "n") for name in "abc"), answers=["Accept"])
        assert project.read("b") == typed["b"].replace("amount: int", "n")
        assert project.read("c") == RATE and "did not apply all of the edit to c" in editor.said()


def test_the_protocols_package_is_loaded_only_when_it_is_used(project):
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert re.search(r"(?m)\| +acp$", project.cli("acp").stderr)
    assert not re.search(r"(?m)\| +acp$", project.cli("run", "Go.").stderr)


def test_attachments_and_the_editors_mcp_servers(project, model):
    project.write({"my notes.txt": "saved\n"})
    server = {"name": "all", "command": require("mcp-server-everything"), "args": [], "env": []}
    picture = base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()
    blocks = [
        {"type": "resource_link", "name": "notes", "uri": (project.root / "my notes.txt").as_uri()},
        {"type": "resource", "resource": {"uri": (project.root / "b.py").as_uri() + "#L1:1", "text": "chosen = 1"}},
        {"type": "image", "mimeType": "image/png", "data": picture},
    ]
    with AcpEditor(project, "--allow", "mcp__all__echo", "--tool", "mcp__all__echo") as editor:
        editor.new([server])
        editor.type("my notes.txt", "typed\n")
        assert editor.prompt("See", call("mcp__all__echo", message="ping"), blocks=blocks) == DONE
        assert "typed" in model.told and "chosen = 1" in model.told and picture in model.told
        assert "ping" in model.results[-1]
