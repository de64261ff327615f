"""Every front end's accept checks a stale proposal again, and says what it found."""

import pytest

from lsp_agent import Agent
from tests.support.chat import talk
from tests.support.model import edit

PRICE = "def with_tax(cents: int) -> int:\n    return cents * 2\n"
CALLER = "\n\n\n\n\n\n\n\nTOTAL = with_tax(100)\n"


@pytest.fixture
def stale(project):
    """A proposal that was clean, and that a caller has broken since."""
    result = project.write({"price.py": PRICE}).run(edit("price.py", "cents: int", "cents: int, rate: int")).result
    assert result["proposal"]["check"]["state"] == "clean"
    project.write({"price.py": PRICE + CALLER})
    yield result["conversation"]
    assert "rate: int" in project.read("price.py")


def test_on_the_command_line(project, stale):
    done = project.cli("accept")
    assert done.returncode == 3 and "price.py:11" in done.stderr


def test_in_a_chat(project, stale):
    assert "price.py:11" in talk(project, "/accept")[0].text.replace("\\", "")


def test_from_python(project, stale):
    with Agent(project.root) as agent:
        accepted = agent.conversation(stale).accept()
    assert accepted.has_problems and "price.py:11" in accepted.warning


def test_in_an_editor(project, stale, editor):
    client = editor(workspace={})
    reply = client.command("accept")
    assert reply["ok"]
    assert "price.py:11" in reply["warning"]
