"""Entries as other programs write them, and prompts as commands."""

import json
import sys

import pytest

from lsp_agent.errors import Refusal
from lsp_agent.tools.mcp.config import Address, OAuthClient, address_of
from tests.support.chat import talk
from tests.support.model import call
from tests.support.project import Listener

URL = "https://example.invalid/mcp"
SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")

@server.prompt()
def review(file: str, focus: str = "all") -> str:
    return f"Review {file} for {focus}."

server.run()
"""


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ({"httpUrl": URL}, Address(url=URL)),
        ({"serverUrl": URL, "type": "remote", "oauth": False}, Address(type="http", url=URL)),
        ({"url": URL, "auth": {"CLIENT_ID": "me"}}, Address(url=URL, oauth=OAuthClient("me"))),
        (
            {"type": "local", "command": ["npx", "a"], "environment": {"KEY": "${input:api-key}"}, "tools": ["*"]},
            Address(type="stdio", command="npx", args=("a",), env={"KEY": "made-up"}),
        ),
        ({"command": "a", "envFile": "vars"}, Address(command="a", env={"A": "b c"}, env_file="vars")),
    ],
)
def test_other_programs_keys(project, monkeypatch, written, address):
    monkeypatch.setenv("API_KEY", "made-up")
    assert address_of(written, project.write({"vars": "export A='b c'\r\n"}).root) == address


def test_an_input_that_nobody_can_type_names_its_variable(project):
    with pytest.raises(Refusal, match="Put that in the variable OUR_TOKEN"):
        address_of({"command": "${input:our-token}"}, project.root)


def test_adding_a_server_never_loses_comments(project):
    project.write({".mcp.json": '// Ours\n{"servers": {}}'})
    add = call("McpConfig", action="add", scope="project", name="a", command="a")
    assert "has comments" in project.result_of(add, frontend=Listener("Yes"))


def test_a_prompt_is_a_command(project, model):
    entry = json.dumps({"type": "stdio", "command": sys.executable, "args": ["-c", SERVER]})
    project.write({".vscode/mcp.json": '{"servers": {"notes": ' + entry + "}, /* Ours */}"})
    assert project.cli("run", "/mcp__notes__review a.py").returncode == 2  # not trusted yet
    project.cli("trust")
    project.cli("run", "/mcp__notes__review 'a b.py' style and speed")
    assert "Review a b.py for style and speed." in model.told
    *_, listed = talk(project, "/mcp__notes__review c.py", "/help")
    assert "Review c.py for all." in model.told and "/mcp__notes__review FILE [FOCUS]" in str(listed)
