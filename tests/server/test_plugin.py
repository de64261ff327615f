"""The `lspAgent/...` methods, as a plugin uses them."""

import base64
import re
from pathlib import Path

import pytest

from tests.cli.test_conversations import PNG
from tests.support.editor import at
from tests.support.model import call, edit, held, outside, say
from tests.support.project import eventually
from tests.support.texts import numbered_lines

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def plugin(editor):
    e = editor(experimental={"lspAgent": True})

    def events(task):
        return [each["event"] for each in e.heard("lspAgent/event") if each["task"] == task]

    def chat(prompt, *turns, **more):
        e.project.model.script[:] = turns
        task = e.request("lspAgent/chat", {"prompt": prompt, **more})["task"]
        return eventually(lambda: [event for event in events(task) if event["type"] == "result"])[0]

    e.events, e.chat = events, chat
    e.proposals = lambda: (e.heard("lspAgent/proposals") or [{"proposals": []}])[-1]["proposals"]
    return e


def test_hunks_come_ready_to_draw_and_follow_the_typing(project, plugin):
    project.write({"f": numbered_lines()})
    plugin.open("f").run(edit("f", "row 20", "row twenty\nmore"))
    (proposal,) = eventually(plugin.proposals)
    (file,) = proposal["files"]
    assert file["hunks"][0]["changes"] == [
        {
            "line": 20,
            "old": [[["row ", False], ["20", True]]],
            "new": [[["row ", False], ["twenty", True]], [["more", True]]],
        }
    ]
    sides = plugin.request("lspAgent/sides", {"proposal": proposal["id"], "uri": file["uri"]})
    assert sides == {"before": numbered_lines(), "after": numbered_lines().replace("row 20", "row twenty\nmore")}
    plugin.type("f", "row 01\n", "")
    eventually(lambda: [(f["version"], f["hunks"][0]["line"]) for f in plugin.proposals()[0]["files"]] == [(2, 19)])
    plugin.command("reject")
    eventually(lambda: plugin.proposals() == [])


def test_a_conflicted_hunk_is_redone(project, plugin):
    plugin.open("f", "a = 1\n").run(edit("f", "1", "2"))
    plugin.type("f", "a", "b")
    project.model.script[:] = [edit("f", "1", "2")]
    plugin.choose("f", 0, "Redo this hunk")
    plugin.choose("f", 0, "Accept this hunk")
    assert plugin.buffers["f"] == "b = 2\n"


def test_a_chat_streams_is_steered_and_can_be_drawn_again(project, plugin):
    project.write({"f": "a\n"}).model.script[:] = [slow := held(call("Read", file_path="f")), say("Both done.")]
    task = plugin.request("lspAgent/chat", {"prompt": "First."})["task"]
    conversation = eventually(lambda: plugin.events(task))[0]["conversation"]
    eventually(lambda: project.model.requests)
    assert plugin.request("lspAgent/chat", {"prompt": "Also this.", "conversation": conversation})["steered"]
    slow.gate.set()
    eventually(lambda: plugin.events(task)[-1]["type"] == "result")
    assert project.model.requests[-1]["messages"][-1]["content"] == "Also this."
    drawn = plugin.request("lspAgent/transcript", {"conversation": conversation})["events"]
    assert drawn == plugin.events(task)


def test_steering_carries_the_selection(project, plugin):
    project.write({"f": "heron\negret\n"}).model.script[:] = [slow := held(call("Glob", pattern="*"))]
    task = plugin.request("lspAgent/chat", {"prompt": "First."})["task"]
    conversation = eventually(lambda: plugin.events(task))[0]["conversation"]
    eventually(lambda: project.model.requests)
    about = {"uri": plugin.uri("f"), "range": at(1, 1), "conversation": conversation}
    assert plugin.request("lspAgent/chat", {"prompt": "And this.", **about})["steered"]
    slow.gate.set()
    eventually(lambda: plugin.events(task)[-1]["type"] == "result")
    assert "egret" in project.model.told and "heron" not in project.model.told


def test_slash_commands(project, plugin):
    id = plugin.chat("Hello.", say("heron"))["conversation"]
    assert "/resume" in plugin.chat("/help")["text"]
    assert "Did you mean /resume?" in plugin.chat("/resum")["text"]
    assert plugin.chat("/mode yolo")["status"] == "failed"
    plugin.answers["lspAgent/ask"] = lambda asked: asked["options"][0 if "conversation" in asked["text"] else 2]
    plugin.chat("/mode")
    plugin.chat("/model openai-compatible/other")
    assert {"mode": "plan", "model": "openai-compatible/other"}.items() <= plugin.request("lspAgent/status", {}).items()
    assert plugin.chat("/new", conversation=id)["conversation"] == ""
    assert plugin.chat("/resume")["conversation"] == id
    assert plugin.chat("/compact", say("SUMMARY"), conversation=id)["status"] == "done"
    plugin.chat("Go on.", conversation=plugin.chat("/branch", conversation=id)["conversation"])
    assert "SUMMARY" in project.model.told and project.model.requests[-1]["model"] == "other"


def test_completion_and_pasted_images(project, plugin):
    project.write({"shop/tax rates.py": "def tax_rate():\n    return 1\n"})

    def completed(text):
        return [each["text"] for each in plugin.request("lspAgent/complete", {"text": text})]

    assert (completed("/mod"), completed("/mode pl")) == (["/model", "/mode"], ["plan"])
    eventually(lambda: completed("see @tax") == ['@"shop/tax rates.py"', 'tax_rate (@"shop/tax rates.py:1")'])
    plugin.chat(completed("@tax")[1], attachments=[{"data": base64.b64encode(PNG).decode()}])
    assert "return 1" in project.model.told and "image/png" in project.model.told


def test_before_a_command_the_tasks_buffers_are_saved_and_no_others(project, plugin):
    project.write({"t.sh": "echo before\n", "other": "o\n"})
    plugin.open("t.sh").open("other").type("other", "o", "unsaved")
    plugin.answers["lspAgent/ask"] = "Yes, once"
    plugin.answers["lspAgent/save"] = lambda asked: [plugin.save(plugin.name(uri)) for uri in asked["uris"]]
    plugin.run(edit("t.sh", "before", "after"), outside("sh t.sh"))
    assert "after" in project.model.results[1] and "changes to: other" in project.model.results[1]
    assert project.read("other") == "o\n"


def test_without_a_plugin_the_user_is_asked_to_save(project, editor):
    project.write({"t.sh": "echo before\n"}).model.script[:] = [edit("t.sh", "before", "after"), outside("sh t.sh")]
    e = editor().open("t.sh")
    e.command("run", prompt="Do it.")
    e.choose("t.sh", 0, "Yes, once")
    eventually(lambda: "Save t.sh" in e.messages())
    eventually(lambda: [mark["message"] for mark in e.marks("t.sh")] == ["Save t.sh, so that the command can run."])
    e.save("t.sh")
    eventually(lambda: len(project.model.requests) == 3 and not e.marks("t.sh"))
    assert "after" in project.model.results[1]


def test_forwarded_diagnostics_can_be_fixed(project, plugin):
    item = {"range": at(0), "message": "Misspelt word", "severity": 2, "source": "spell"}
    plugin.open("f", "teh\n").notify("lspAgent/diagnostics", {"uri": plugin.uri("f"), "diagnostics": [item]})
    assert plugin.run(say("```\nthe\n```"), action="fix", prompt="", uri=plugin.uri("f"), range=at(0))["proposal"]
    assert "Misspelt word" in project.model.told


def test_the_protocol_page_names_all_that_exists_and_nothing_else(plugin):
    page = (REPOSITORY / "docs/reference/protocol.md").read_text()
    source = "".join(path.read_text() for path in (REPOSITORY / "lsp_agent/server").rglob("*.py"))
    methods = {*re.findall(r'"(lspAgent/\w+)"', source), *plugin.capabilities["experimental"]["lspAgent"]["methods"]}
    assert set(re.findall(r"`(lspAgent/\w+)`", page)) == methods
    assert set(re.findall(r"`(lspAgent\.\w+)`", page)) == set(plugin.capabilities["executeCommandProvider"]["commands"])


def test_the_protocol_page_gives_the_fields_of_each_event_and_shape():
    from typing import get_args

    from lsp_agent.agent.events import Event
    from lsp_agent.server.review import drawings

    rows = dict(
        re.findall(r"^\| `(\w+)` \| (.*?) \|", (REPOSITORY / "docs/reference/protocol.md").read_text(), re.MULTILINE)
    )
    shapes = {name.removesuffix("Drawing"): kind for name, kind in vars(drawings).items() if name.endswith("Drawing")}
    for name, kind in {**{event.__struct_config__.tag: event for event in get_args(Event)}, **shapes}.items():
        assert tuple(re.findall(r"`(\w+)`", rows[name])) == kind.__struct_fields__, name


def test_a_files_errors_are_those_of_its_buffer(plugin):
    plugin.open("a.py", "x = 1\n").type("a.py", "1", "missing")
    found = plugin.request("lspAgent/errors", {"uri": plugin.uri("a.py")})
    assert found and {(error["line"], error["character"]) for error in found} == {(0, 4)}


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ({"choices": ["yes"]}, "A=1"),
        ("Yes, once", "A=1"),
        ({"choices": ["no"], "text": "it is private"}, "said no: it is private"),
        ("No: it is private", "said no: it is private"),
        ({"choices": ["Yes, once"]}, "said no"),
        ({"choices": "yes"}, "said no"),
        (None, "said no"),
    ],
)
def test_a_question_is_answered_by_id_or_by_label(project, plugin, reply, told):
    plugin.answers["lspAgent/ask"] = reply
    project.write({"../notes.txt": "A=1\n"})
    plugin.run(call("Read", file_path="../notes.txt"))
    assert told in project.model.results[0]
    (asked,) = plugin.heard("lspAgent/ask")
    assert [each["id"] for each in asked["choices"]] == ["yes", "conversation", "always", "no"]
    assert [each["label"] for each in asked["choices"]] == asked["options"]
    assert "“Always”" in asked["text"] and "Always" not in asked["short_text"]
