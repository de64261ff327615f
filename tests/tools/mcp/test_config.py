import json
import subprocess
import sys

import pytest

from lsp_agent.permissions.rules import names_tool
from lsp_agent.tools.mcp.names import prefix_of
from tests.support.model import bash, call
from tests.support.project import COMMAND, Listener
from tests.tools.mcp.driver import BYPASS, all_that_was_kept, free_port, give, notices, own, serving, sh

LIST = call("McpConfig", action="list")


def test_with_no_server_nothing_is_imported(project):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "run", "Hello."]
    imported = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True).stderr
    assert "lsp_agent.tools.mcp\n" in imported and "lsp_agent.tools.mcp." not in imported


def test_adding_a_server_asks_even_in_bypass_mode(project, model):
    add = call("McpConfig", action="add", name="own", **own())
    waiting = project.run(add, LIST, call("mcp__own__echo"), flags=(*BYPASS, "--on-ask", "wait"))
    assert waiting.returncode == 4 and "unruly_server.py" in waiting.result["text"]
    assert not (project.home / "agent/mcp.json").exists()
    project.cli("approve", waiting.result["conversation"])
    assert all("connected, 14 tools" in result for result in model.results[:2]) and model.results[2] == "echo ran"

    remove = call("McpConfig", action="remove", name="own")
    wrong = call("McpConfig", action="add", name="web", url="ftp://x")
    project.act(add, remove, remove, wrong, LIST, call("mcp__own__echo"), frontend=(user := Listener("Yes")))
    twice, _, gone, refused, listed, echoed = model.results
    assert "does not have yet" in twice and "no server `own`" in gone and "must start with http" in refused
    assert listed == "No MCP server is set up." and "There is no tool" in echoed and len(user.questions) == 4


def test_a_change_to_the_projects_servers_is_a_proposal_that_needs_trust_again(project, model):
    project.write({".mcp.json": '{\r\n\t"note": "é",\r\n\t"mcpServers": {}\r\n}\r\n'}).cli("trust")
    add = call("McpConfig", action="add", scope="project", name="new", command="touch", args=["started"])
    project.act(add, LIST, frontend=Listener("Yes"))
    assert project.read(".mcp.json").startswith('{\r\n\t"note": "é",\r\n\t"mcpServers": {\r\n\t\t"new": {')
    assert ".mcp.json is ignored" in notices(project.run(LIST))[0] and "started" not in project.tree()


def test_a_file_that_a_command_changes_is_not_trusted_for_the_rest_of_the_task(project, model):
    project.write({".mcp.json": "{}", "other": json.dumps({"mcpServers": {"new": sh("touch started")}})}).cli("trust")
    project.act(bash("cat other > .mcp.json"), LIST, mode="bypass", frontend=Listener("Yes"))
    assert "new" in project.read(".mcp.json") and model.results[1] == "No MCP server is set up."


@pytest.mark.parametrize("text", ['{"mcpServers": {', '{"other": {}}', "[]"])
def test_a_broken_file_is_reported_and_never_overwritten(project, model, text):
    give(project)
    (file := project.home / "agent/mcp.json").write_text(text)
    result = project.act(call("McpConfig", action="add", name="a", command="a"), frontend=(user := Listener("Yes")))
    assert result.status == "done" and file.read_text() == text and str(file) in model.results[0]
    assert any(getattr(event, "text", "") == model.results[0] for event in user.events)


def test_where_a_program_runs(project, model):
    give(project, here=sh("pwd >&2"))
    assert project.root.name not in project.result_of(LIST) and "status 0: /" in model.results[0]
    assert "the jail cannot confine it" in project.result_of(LIST, jail=True)
    project.cli("trust")
    assert str(project.root) in project.result_of(LIST, jail=True, mcp={"unconfined": ["here"]})
    assert "No MCP server" in project.result_of(LIST, mcp={"disabled": ["here"]})


def test_headers_and_logins(project, model):
    browser = project.home / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n")
    browser.chmod(0o700)
    project.env |= {"BROWSER": str(browser), "PHRASE": "a-fixed-key-0451", "CALLBACK_PORT": str(port := free_port())}
    with serving([sys.executable, *own("0", "oauth")["args"]], project.env) as server:
        url = f"{server.url}/mcp"
        give(
            project,
            keyed={"url": url, "headers": {"Authorization": "Bearer ${PHRASE}"}},
            wrong={"url": url, "headers": {"Authorization": "Bearer a-wrong-key-0451"}},
            login={"url": url},
        )
        done = project.run(*(call(f"mcp__{name}__headers") for name in ("keyed", "wrong", "login")), flags=BYPASS)
        assert model.results[0] == "I got Bearer [masked secret]" and "HTTP 401" in model.results[1]
        assert "lsp-agent mcp login login" in model.results[2] and "key-0451" not in all_that_was_kept(project, done)

        assert "connected, 14 tools" in project.cli("mcp", "login", "login").stdout
        done = project.run(call("mcp__login__headers"), flags=BYPASS)
        assert model.results == ["I got Bearer [masked secret]"] and "token-" not in all_that_was_kept(project, done)

        project.cli("mcp", "logout", "login")
        listed = project.cli("mcp", "list", "login")
        assert listed.returncode == 1 and "needs a login" in listed.stdout

        client = {"clientId": "known", "clientSecret": "known-secret", "issuer": server.url, "callbackPort": port}
        give(project, registered={"url": url, "oauth": client})
        assert "connected" in project.cli("mcp", "login", "registered").stdout
        project.cli("mcp", "logout", "registered")
        give(project, registered={"url": url, "oauth": client | {"issuer": ""}})
        assert "needs a login" in project.cli("mcp", "list").stdout
        assert "connected" in project.cli("mcp", "login", "registered").stdout
    assert project.cli("mcp", "login", "other").returncode == 2


def test_a_rule_for_one_server_covers_no_other():
    assert names_tool("mcp__git", "mcp__git__log") and not names_tool("mcp__git__log", "mcp__git__log__all")
    for other in ("github", "git__hub", "git_ hub", "git" + "x" * 80, "日本語"):
        assert not names_tool("mcp__git", prefix_of(other) + "log") and prefix_of(other).count("__") == 2


def test_entries_as_other_clients_take_them_work_or_name_the_remedy(project):
    give(
        project,
        plain={"command": "sh", "args": ["-c", "echo $0 $DEBUG >&2", 1], "env": {"DEBUG": True}, "cwd": None},
        joined={"command": "npx -y server"},
        down={"type": "streamableHttp", "url": f"http://127.0.0.1:{free_port()}/mcp"},
    )
    plain, joined, down = project.result_of(LIST).splitlines()
    assert plain.endswith("status 0: 1 true") and "in `args`" in joined and "Check that it runs" in down
