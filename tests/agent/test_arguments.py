"""An argument is honoured or refused, never dropped."""

import json

import pytest

from lsp_agent.agent.calls.validation import validate
from lsp_agent.models.messages import ToolCall
from lsp_agent.tools.catalogue import built_in_tools

CATALOGUE = built_in_tools()
CHANGE = {"old_string": "a", "new_string": "b"}


def validated(tool, /, **arguments):
    return validate(ToolCall("1", tool, json.dumps(arguments)), CATALOGUE)


@pytest.mark.parametrize("tool", CATALOGUE.names)
def test_every_tool_refuses_an_unknown_argument(tool):
    assert "no argument `dry_run`" in str(validated(tool, dry_run=True))


def test_so_does_a_nested_object_and_the_wrapper():
    assert "no argument `line`" in str(validated("Edit", file_path="f", edits=[CHANGE | {"line": 3}]))
    assert "no argument `limit`" in str(validated("CallTool", name="Read", arguments={"file_path": "f"}, limit=1))


@pytest.mark.parametrize(
    "arguments",
    [
        {"file_path": "f", "edits": json.dumps([CHANGE])},
        {"filePath": "f", "edits": [{"oldText": "a", "newText": "b", "replace_all": None}]},
        {"path": "f", "edits": [json.dumps(CHANGE)], "description": "Renames it", "append": None},
    ],
)
def test_other_spellings_mean_the_same(arguments):
    assert validated("Edit", **arguments).arguments == validated("Edit", file_path="f", edits=[CHANGE]).arguments


def test_two_spellings_that_disagree_are_refused():
    assert "twice" in str(validated("Read", file_path="a", path="b"))


def test_text_that_looks_like_json_stays_text():
    assert validated("Write", file_path="f", content="[1]").arguments.content == "[1]"


def test_what_models_send_out_of_habit_is_taken():
    assert validated("Bash", command="ls", description="Lists the files").arguments.command == "ls"
    assert validated("Grep", pattern="a", **{"-n": True}).arguments.pattern == "a"
    assert validated("TodoWrite", todos=[{"content": "Do", "activeForm": "Doing", "id": "1"}]).arguments.todos


def test_a_value_that_asks_for_nothing_is_taken_and_any_other_is_refused():
    assert validated("Write", file_path="f", content="a", append=False, encoding="utf-8").arguments.content == "a"
    assert "no argument `encoding`" in str(validated("Write", file_path="f", content="a", encoding="utf-16"))
    bash = validated("Bash", command="ls", directory="web", timeout_ms=5).arguments
    assert (bash.workdir, bash.timeout) == ("web", 5)
    assert validated("Grep", regex="a", include="*.py").arguments.glob == "*.py"
