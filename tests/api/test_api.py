import re
import subprocess
import sys
from pathlib import Path

import pytest

from lsp_agent import Agent, tool
from lsp_agent.errors import UsageError
from tests.support.chat import offered
from tests.support.model import bash, call, edit, say


def test_the_manuals_example(project):
    example = re.search(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/reference/python-api.md").read_text(), re.S
    )[1]
    project.write({"heron.txt": ""}).git("init", "-q")
    project.model.script[:] = [
        call("shell", command="rm heron.txt"),
        call("shell", command="git status --short"),
        say("One new file."),
    ]
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=project.root, env=project.env, text=True)
    assert (printed, offered(project.model.requests[0])) == ("One new file.\n", ["shell"])
    assert "Wrong arguments" in project.model.results[0] and "heron.txt" in project.model.results[1]


def test_a_conversation_is_held_read_branched_approved_and_accepted(project):
    project.write({"f": "a\n"}).model.script[:] = [say("heron"), bash("touch made"), edit("f", "a", "b"), say("stork")]
    with Agent(project.root, on_ask="wait") as agent:
        chat = agent.conversation()
        chat.say("One.")
        assert chat.say("Two.").status == "waiting"
        assert chat.approve().proposal.applied is False
        assert [(turn.prompt, turn.result.text) for turn in chat.turns] == [("One.", "heron"), ("Two.", "stork")]
        chat.accept()
        assert project.tree() == {"f": b"b\n", "made": b""}
        chat.branch(1).say("Three.")
        assert "heron" in str(project.model.requests[-1]) and "stork" not in str(project.model.requests[-1])


def test_undeclared_effects_ask_and_an_exception_is_a_result(project):
    @tool
    async def launch(names: list[str]) -> dict:
        """Launches."""
        return {"first": names[0]}

    project.model.script[:] = [call("launch", names=["a"]), call("launch", names=["b"]), call("launch", names=[])]
    answers = iter(["No", "Yes, once", "Yes, once"])
    with Agent(project.root, tools=[launch, "Read"], on_question=lambda _: next(answers)) as agent:
        agent.conversation().say("Go.")
    refused, launched, failed = project.model.results
    assert "said no" in refused and launched == '{"first": "b"}' and "IndexError" in failed


def test_mistakes_are_named(project):
    with pytest.raises(UsageError, match="docstring"):
        tool(lambda x: x)
    with pytest.raises(UsageError, match="Did you mean `max_cost`"):
        Agent(project.root, max_costs="x")


def test_a_function_named_as_a_built_in_tool_does_not_hand_that_tool_over(project):
    @tool(effects="reads")
    def sh(command: str) -> str:
        """Runs nothing."""

    with pytest.raises(UsageError, match="built-in tool Bash"):
        Agent(project.root, tools=[sh])


def test_a_wrong_id_and_a_closed_agent_are_usage_errors(project):
    with Agent(project.root) as agent:
        with pytest.raises(UsageError, match="no conversation nothing"):
            agent.conversation("nothing")
        agent.close()
    with pytest.raises(UsageError, match="closed"):
        agent.conversation().say("Go.")


def test_a_question_that_waits_takes_an_answer(project):
    question = {"question": "Which?", "options": ["heron", "stork"]}
    project.model.script[:] = [call("AskUserQuestion", questions=[question])]
    with Agent(project.root, on_ask="wait") as agent:
        chat = agent.conversation()
        assert (chat.say("Go.").status, chat.approve("stork").status) == ("waiting", "done")
    assert "stork" in project.model.results[-1]
