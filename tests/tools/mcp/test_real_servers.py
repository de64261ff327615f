"""The reference servers from npm."""

import json

import pytest

from tests.support.chat import offered
from tests.support.model import call
from tests.support.project import require
from tests.tools.mcp.driver import BYPASS, give, notices, serving


def everything(**more):
    return {"command": require("mcp-server-everything"), **more}


def test_the_first_reply_of_a_first_run_can_call_a_tool_and_the_next_run_is_told_of_it_at_once(project, model):
    project.env |= {"OPENAI_API_KEY": "sk-ours-123456", "GREETING": "hello"}
    give(project, all=everything(env={"NAMED": "${GREETING} ${ABSENT:-there}"}))
    done = project.run(
        call("mcp__all__echo", message="héllo"),
        call("CallTool", name="mcp__all__get-sum", arguments={"a": 2, "b": 3}),
        call("mcp__all__get-sum", a="two"),
        call("mcp__all__nothing"),
        call("mcp__all__get-env"),
        call("mcp__all__trigger-long-running-operation", duration=0.2, steps=2),
        call("mcp__all__get-tiny-image"),
        flags=("--allow", "mcp__all"),
    )
    echoed, summed, wrong, unknown, environment, _, image = model.results
    assert (echoed, summed) == ("Echo: héllo", "The sum of 2 and 3 is 5.")
    assert [event["failed"] for event in done.events if event["type"] == "tool_finished"][:4] == [0, 0, 1, 1]
    assert "expected number" in wrong and "There is no tool `mcp__all__nothing`" in unknown
    assert json.loads(environment)["NAMED"] == "hello there" and "OPENAI_API_KEY" not in environment
    assert "operation: 1 of 2" in done.stdout
    assert "attached (image/png" in image and "data:image/png;base64," in json.dumps(model.requests[-1])
    first, last = model.requests[0], model.requests[-1]
    assert "mcp__all__*" in first["messages"][0]["content"] and "mcp__all__get-sum" in model.told
    assert "simulate-research-query" not in model.told  # it can only be run as a task
    assert (first["tools"], first["messages"][0]) == (last["tools"], last["messages"][0])

    project.run()
    [spec] = [each["function"] for each in model.requests[-1]["tools"] if each["function"]["name"] == "mcp__all__echo"]
    assert spec["parameters"]["required"] == ["message"]
    project.run(flags=("--context-window", "8000"))
    assert "mcp__all__echo" not in offered(model.requests[-1])
    assert "mcp__all__echo" in model.requests[-1]["messages"][0]["content"]


def test_resources_are_listed_and_read(project, model):
    give(project, all=everything(), barred=everything())
    project.run(
        call("ListMcpResources"),
        call("ReadMcpResource", server="all", uri="demo://resource/dynamic/text/1"),
        call("ReadMcpResource", server="all", uri="demo://resource/dynamic/blob/2"),
        call("ReadMcpResource", server="all", uri="demo://nothing"),
        call("ListMcpResources", server="other"),
        call("ReadMcpResource", server="barred", uri="demo://resource/dynamic/text/1"),
        flags=("--deny", "mcp__barred", "--disallowed-tools", "mcp__barred"),
    )
    listed, text, blob, missing, other, barred = model.results
    assert '"uri": "demo://resource/static/' in listed and '"uriTemplate"' in listed and '"barred"' not in listed
    assert text.startswith("Resource 1") and blob.startswith("Resource 2")
    assert "not found" in missing and "The servers are: all, barred" in other and "Not allowed" in barred
    assert "mcp__barred" not in model.requests[0]["messages"][0]["content"]


def test_a_projects_server_counts_once_trusted_and_each_call_asks(project, model):
    files = {"command": require("mcp-server-filesystem"), "args": ["."]}
    project.write({"a.txt": "one", ".mcp.json": "\ufeff" + json.dumps({"mcpServers": {"files": files}}) + "\r\n"})
    read, write = call("mcp__files__read_text_file", path="a.txt"), call("mcp__files__write_file", path="b", content="")
    assert ".mcp.json is ignored" in notices(project.run(read, flags=BYPASS))[0]
    assert "There is no tool" in model.results[0]

    project.cli("trust")
    outside = call("mcp__files__read_text_file", path=str(project.home))
    project.run(write, read, outside, flags=("--allow", "mcp__files__read_*"))
    assert "--allow mcp__files__write_file" in model.results[0] and "b" not in project.tree()
    assert model.results[1] == "one" and "Access denied" in model.results[2]
    assert "\n  mcp__files__write_file\n" in project.cli("mcp", "list", "files").stdout

    project.write({".mcp.json": project.read(".mcp.json") + " "})
    assert "not trusted" in project.cli("mcp").stderr


@pytest.mark.parametrize(("kind", "mode", "path"), [("http", "streamableHttp", "mcp"), ("sse", "sse", "sse")])
def test_a_server_over_http_until_it_goes(project, model, kind, mode, path):
    on_loopback = (
        "data:text/javascript,import {Server} from 'net'; const listen = Server.prototype.listen;"
        "Server.prototype.listen = function (port, then) { return listen.call(this, port, '127.0.0.1', then) }"
    )
    command = [require("node"), "--import", on_loopback, require("mcp-server-everything"), mode]
    with serving(command, project.env) as server:
        give(project, all={"type": kind, "url": f"{server.url}/{path}"})
        echo = call("mcp__all__echo", message="hi")
        project.act(echo, lambda _: (server.kill(), server.wait(), echo)[-1], mode="bypass")
    assert model.results[0] == "Echo: hi" and "was dropped" in model.results[1]
