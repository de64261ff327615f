import asyncio
import json
import re
import subprocess
from contextlib import aclosing

import pytest

from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.task import Task
from lsp_agent.tools.mcp.hub import Hub
from tests.support.chat import offered, talk
from tests.support.model import call, held, say
from tests.support.project import Listener, eventually, is_running
from tests.tools.mcp.driver import BYPASS, all_that_was_kept, free_port, give, notices, own, sh

ECHO = call("mcp__own__echo")


def test_hangs_floods_rubbish_and_crashes(project, model):
    give(project, "call_timeout = 4", own=own(env={"CHEESE_TOKEN": "gorgonzola-77"}))
    done = project.run(
        call("mcp__own__hang"),
        call("mcp__own__echo", cut=True),
        call("mcp__own__echo", state=True),
        *(call(f"mcp__own__{name}") for name in ("rubbish", "flood", "crash", "echo")),
        call("RefreshMcpTools"),
        call("RefreshMcpTools", reconnect=True),
        ECHO,
        flags=BYPASS,
    )
    hung, cut, state, rubbish, flood, crashed, after, refreshed, again, echoed = model.results
    assert "no answer in 4 s" in hung and cut.startswith("half ") and "cancelled ['hang']" in state
    assert rubbish == '[The image is left out: image/png, 2 bytes.]\n{"sum": 3}'
    assert flood.startswith("line\n") and len(flood) < 51_000
    assert "status 7" in crashed and "out of cheese" in crashed and len(crashed) < 1000
    assert after == crashed and "was dropped" in refreshed and "was dropped" in notices(done)[0]
    assert "connected, 14 tools" in again and echoed == "echo ran"
    assert "gorgonzola" not in all_that_was_kept(project, done) and done.stderr.splitlines() == notices(done)


def test_a_message_without_end_drops_the_server_and_a_later_turn_leaves_it_so(project, model):
    give(project, own=own())
    script = [call("mcp__own__flood", endless=True), say("No."), ECHO, call("RefreshMcpTools", reconnect=True)]
    talk(project, "One.", "Two.", script=script, allow=["mcp__own__*"])
    assert all("over the limit of 64 MB" in result for result in model.results[:2])
    assert "Not allowed" in model.results[2]


def test_servers_that_cannot_start_delay_nothing_and_say_why(project, model):
    servers = {
        "mute": (sh("sleep 600"), "not ready in 3 s"),
        "chatty": (sh("while :; do echo hello; sleep 0.05; done"), "not ready in 3 s"),
        "dead": (sh("echo no licence >&2; exit 3"), "status 3: no licence"),
        "absent": ({"command": "no-such-program"}, "not on PATH"),
        "closed": ({"url": f"http://127.0.0.1:{free_port()}/mcp"}, "cannot be reached"),
        "unset": ({"command": "${NO_SUCH}"}, "NO_SUCH is not set"),
        "wrong": ({"command": "sh", "args": "-c"}, "Expected `array`"),
        "nul": (sh("\0"), "null byte"),
        "header": ({"url": model.url, "headers": {"Key": "a\nb"}}, "one line"),
    }
    give(project, "start_timeout = 3", **{name: entry for name, (entry, _) in servers.items()})
    done = project.run(*(call(f"mcp__{name}__any") for name in servers), flags=BYPASS)
    for result, (_, cause) in zip(model.results, servers.values(), strict=True):
        assert cause in result
    assert len(notices(done)) == len(servers) and done.result["status"] == "done"

    give(project, "start_timeout = 600", mute=servers["mute"][0])
    assert project.run(call("ToolSearch", query="ApplyPatch")).result["status"] == "done"


def test_a_server_dies_with_us_and_has_none_of_our_input(project, model):
    give(project, own=sh(f"echo $$ > '{project.home}/pid'; cat > '{project.home}/input'; sleep 600"))
    model.script[:] = [waiting := held(say("Done."))]
    with project.start("run", "Do it.", stdin=subprocess.PIPE) as run:
        run.stdin.write(b"ours\n")
        run.stdin.flush()
        heard = eventually(lambda: (project.home / "input").exists() and (project.home / "input").read_text())
        run.kill()
    waiting.gate.set()
    assert "ours" not in heard
    eventually(lambda: not is_running(int((project.home / "pid").read_text())))


@pytest.mark.parametrize("announce", [False, True])
def test_the_model_hears_of_new_changed_and_dropped_tools(project, model, announce):
    give(project, own=own())
    change = [call("mcp__own__change", announce=announce), *[call("RefreshMcpTools")] * (not announce)]
    project.run(ECHO, *change, call("mcp__own__fresh"), call("mcp__own__doomed"), flags=BYPASS)
    told = json.dumps(model.requests[-3]["messages"])
    assert "are gone: mcp__own__doomed" in told and "loudly" in told and "describes: mcp__own__fresh." in told
    assert model.results[-2] == "fresh ran" and "There is no tool" in model.results[-1]


def test_a_subagent_in_a_worktree_shares_the_servers(project, model):
    project.write({"a.txt": "one"}).git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "First")
    give(project, own=own("0", "${workspaceFolder}"))
    state = call("mcp__own__echo", state=True)
    agent = call("Agent", prompt="Ask.", isolation="worktree")
    project.act(state, agent, state, lambda request: say(request["messages"][-1]["content"]), state, mode="bypass")
    before, report, after = model.results
    assert "cancelled []" in before and before in report and before == after


def test_a_failed_refresh_keeps_the_tools(project, model):
    give(project, own=own())
    failing = [
        (call("mcp__own__lists", next=[how]), call("RefreshMcpTools", server="own")) for how in ("fail", "endless")
    ]
    project.run(*failing[0], *failing[1], ECHO, flags=BYPASS)
    _, failed, _, endless, echoed = model.results
    assert "last list of tools stands" in failed and "over the limit" in endless and echoed == "echo ran"


def test_an_older_list_never_replaces_a_newer(project):
    async def main():
        async with aclosing(project.session()) as session:
            await (hub := session.hosted(Hub)).load()
            server = hub.servers["own"]
            await server.use(lambda link: link.client.call_tool("lists", {"next": ["stale"]}))
            await asyncio.gather(server.refresh(), server.refresh())
            return session.tools.offered.names

    give(project, own=own())
    names = asyncio.run(main())
    assert "mcp__own__echo" in names and "mcp__own__stale" not in names


def test_five_hundred_tools_cost_little_and_are_found(project, model):
    project.run()
    bare = len(json.dumps(model.requests[0]))
    give(project, own=own("500"))
    project.run(
        call("ToolSearch", query="deleting shipments in zone7 with own"),
        call("ToolSearch", query="mcp__own__*", max_results=500),
        call("ToolSearch", query="select:mcp__own__list_backup_zone9,Bash"),
        call("ToolSearch", query="zebra"),
        call("mcp__own__archive_backup_zone9"),
        flags=BYPASS,
    )
    found, everything, selected, nothing, ran = model.results
    assert json.loads(found.split("\n")[0])["name"] == "mcp__own__delete_shipment_zone7"
    *whole, rest = everything.split("\n")
    assert len(everything) < 20_000 and len([json.loads(line) for line in whole]) > 20 and "more, which" in rest
    assert [json.loads(line)["name"] for line in selected.split("\n")] == ["mcp__own__list_backup_zone9", "Bash"]
    assert "mcp__own__* (514 tools: echo" in nothing and ran == "archive_backup_zone9 ran"
    project.run(flags=("--context-window", "2000000"))
    assert "514 tools" in json.dumps(model.requests[-1]) and len(json.dumps(model.requests[-1])) - bare < 2000


def test_names_and_schemas_suit_every_provider(project, model):
    give(project, **{"my own.server": own()})
    [listed] = project.cli("mcp", "--json").result
    names = listed["tools"]
    assert len(set(names)) == 14 and all(re.fullmatch(r"mcp__my_own_server__[\w-]{1,44}", name) for name in names)
    project.act(*map(call, names[9:12]), call("mcp__my_own_server__either", a=1), mode="bypass")
    assert model.results == ["a.b ran", "a_b ran", "x" * 80 + " ran", "either ran"]
    assert set(names) - set(offered(model.requests[0])) == {"mcp__my_own_server__either"}


def test_a_tool_that_is_left_out_cannot_be_reached_while_its_server_starts(project, model):
    give(project, own=own())
    project.act(call("MCP__own__Crash"), ECHO, mode="bypass", disallowed_tools=["mcp__own__crash"])
    assert "There is no tool" in model.results[0] and model.results[1] == "echo ran"


def test_a_tool_that_the_user_chose_by_name_is_in_the_first_request(project, model):
    give(project, own=own(), other=sh(f"touch '{project.home}/started'"))
    project.act(allowed_tools=["mcp__own__echo"])
    assert offered(model.requests[0]) == ["mcp__own__echo"] and not (project.home / "started").exists()


def test_a_servers_word_that_a_tool_only_reads_counts_where_the_user_says_so(project, model):
    give(project, own=own())
    project.act(call("mcp__own__look", at=1), call("mcp__own__look", at=2), frontend=(user := Listener("Always")))
    [question] = user.questions
    assert 'mcp__own__look: {"at": 1}' in question.text and model.results == ["look ran"] * 2
    project.act(call("mcp__own__look"), ECHO, mode="plan", mcp={"believe_read_only": ["own"]})
    assert model.results[0] == "look ran" and "read-only" in model.results[1]


def test_a_server_that_fails_between_turns_is_reported_in_the_next(project):
    give(project, own=sh("until [ -e go ]; do sleep 0.02; done; exit 7") | {"cwd": str(project.root)})
    first, second = Listener(), Listener()

    async def main():
        async with aclosing(project.session()) as session:
            await run_task(session, Task("One.", "One"), first)
            project.write({"go": ""})
            await session.hosted(Hub).servers["own"].settle()
            await run_task(session, Task("Two.", "Two"), second)

    asyncio.run(main())
    assert ["status 7" in str(user.events) for user in (first, second)] == [False, True]


def test_a_broken_file_is_not_taken_for_an_empty_one(project):
    assert "No MCP server is set up" in project.cli("mcp").stderr
    done = project.write({project.home / "agent/mcp.json": "{"}).cli("mcp")
    assert done.returncode == 1 and "mcp.json" in done.stderr and "No MCP server" not in done.stderr
