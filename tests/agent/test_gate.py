import asyncio
import json
import re

import msgspec
import pytest

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.calls.tool import Effects, tool
from tests.support.model import Turn, call, edit, say, write
from tests.support.project import Listener


class Nothing(msgspec.Struct):
    pass


def catalogue_of(*tools):
    return Catalogue({each.name: each for each in tools}, [each.name for each in tools], {})


@pytest.mark.parametrize("name", ["read", "READ", "FileRead", "fileread"])
def test_names_match_in_any_case(project, name):
    assert project.write({"f": "x\n"}).result_of(call(name, file_path="f")) == "1\tx"


MALFORMED = {
    "unknown tool": (call("Teleport"), "no tool `Teleport`"),
    "not json": (Turn(calls=[("Read", '{"file_path": ')]), "not valid JSON"),
    "not an object": (Turn(calls=[("Read", "[1]")]), "JSON object"),
    "missing": (call("Read"), "file_path"),
    "wrong type": (call("Read", file_path="f", limit="many"), "limit"),
    "half a character": (Turn(calls=[("Write", '{"file_path": "n", "content": "\\ud83d"}')]), "surrogate"),
}


@pytest.mark.parametrize(("turn", "told"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_call_is_a_result_and_the_run_goes_on(project, turn, told):
    assert project.act(turn, say("Sorry.")).text == "Sorry."
    assert told in project.model.results[0]


def test_nulls_and_numbers_in_strings_are_understood(project):
    assert project.write({"f": "a\nb\n"}).result_of(call("Read", file_path="f", offset="2", limit=None)) == "2\tb"


def test_reads_in_one_reply_run_together_and_other_calls_alone(project):
    running, overlaps = set(), []

    def watcher(name, **options):
        @tool(name, **options)
        async def run(args: Nothing, context):
            running.add(mine := object())
            await asyncio.sleep(0.05)
            overlaps.append((name, len(running)))
            await asyncio.sleep(0.05)
            running.remove(mine)
            return name

        return run

    tools = catalogue_of(watcher("Look", effects=lambda _: Effects()), watcher("Undeclared"))
    project.act(call("Look") + call("Look") + call("Undeclared") + call("Look"), catalogue=tools, mode="bypass")
    assert overlaps == [("Look", 2), ("Look", 2), ("Undeclared", 1), ("Look", 1)]
    assert project.model.results == ["Look", "Look", "Undeclared", "Look"]
    assert "Not allowed" in project.result_of(call("Undeclared"), catalogue=tools)


def test_a_read_after_an_edit_in_one_reply_sees_it(project):
    assert project.write({"f": "a\n"}).result_of(edit("f", "a", "b") + call("Read", file_path="f")) == "1\tb"


def test_a_long_result_is_clamped_and_read_can_open_the_rest(project):
    project.write({"f": "".join(f"needle {number}\n" for number in range(5000))})

    def read_overflow(request):
        return call("Read", file_path=re.search(r"from (/.*\.txt)", request["messages"][-1]["content"])[1], offset=2500)

    project.act(call("Grep", pattern="needle"), read_overflow)
    clamped, rest = project.model.results
    assert 19_000 < len(clamped) <= 20_000
    assert "needle 2499" not in clamped
    assert rest.startswith("2500\tf:2500:needle 2499")


PROTECTED = ["../out", "link/out", ".git/config", ".GIT/hooks/x", "sub/.git/x", ".lsp-agent/config.toml", ".mcp.json"]
PROTECTED += [".vscode/tasks.json", "sub/.envrc", ".nvim.lua", "alias/config", "~/.bashrc"]


@pytest.mark.parametrize("mode", ["accept-edits", "bypass"])
@pytest.mark.parametrize("name", PROTECTED)
def test_protected_places_always_need_a_yes(project, name, mode):
    (project.root / ".git").mkdir()
    (project.root / "link").symlink_to(project.home)
    (project.root / "alias").symlink_to(".git")
    user = Listener("No")
    assert project.act(write(name, "x"), frontend=user, mode=mode).proposal is None
    assert len(user.questions) == 1
    assert "the user said no" in project.model.results[0]


def test_a_yes_lets_it_through(project):
    project.act(write("../out", "x"), frontend=Listener("Yes"))
    assert (project.root.parent / "out").read_text() == "x"


def test_a_read_outside_needs_a_yes_or_another_root(project):
    (project.home / "notes").write_text("private\n")
    assert "private" not in project.result_of(call("Read", file_path="../home/notes"))
    assert "private" in project.result_of(call("Read", file_path="../home/notes"), add_dir=["../home"])


def test_our_own_settings_are_protected_inside_a_root(project):
    assert "lsp-agent itself" in project.result_of(write("../home/agent/config.toml", ""), add_dir=["../home"])


def test_plan_mode_edits_nothing(project):
    assert "read-only" in project.result_of(write("f", "x"), mode="plan")


def test_finding_and_using_a_deferred_tool_keeps_the_prefix(project):
    add = {"patch": "*** Begin Patch\n*** Add File: n\n+x\n*** End Patch"}
    project.act(call("ToolSearch", query="move or delete files"), call("CallTool", name="ApplyPatch", arguments=add))
    first, _, last = project.model.requests
    assert "ApplyPatch" in first["messages"][0]["content"]
    assert "ApplyPatch" not in json.dumps(first["tools"])
    assert "*** Move to" in project.model.results[0]
    assert (last["tools"], last["messages"][:2]) == (first["tools"], first["messages"])
    assert project.read("n") == "x\n"


def test_the_target_of_a_protected_link_is_protected(project):
    project.write({"scripts/env.sh": "a\n"})
    (project.root / ".envrc").symlink_to("scripts/env.sh")
    assert "run code" in project.result_of(edit("scripts/env.sh", "a", "b"))


def test_a_search_passes_over_files_that_a_rule_denies(project):
    project.write({"private/a": "needle\n", "b": "needle\n"})
    assert project.result_of(call("Grep", pattern="needle"), deny=["Read(private/**)"]) == "b:1:needle"
