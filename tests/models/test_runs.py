"""What a whole run, and `doctor --live`, make of a provider's limits."""

import json

import pytest

from tests.models.test_quirks import TOO_LARGE
from tests.support.model import Turn, call, say


def test_an_answer_that_reaches_the_token_limit_goes_on(project):
    result = project.act(Turn("One, t", finish="length"), Turn("wo, ", finish="length"), say("three."))
    assert (result.status, result.text) == ("done", "One, two, three.")
    result = project.act(*[Turn("and ", finish="length")] * 9)
    assert result.status == "failed" and "max_output_tokens" in result.text


def test_a_conversation_is_compacted_to_fit_the_rate_limit(project):
    def serve(request):
        if len(json.dumps(request)) > 8000 * 3.5:
            return Turn(TOO_LARGE, status=429)
        return say("Done.")

    project.write({"a": "some words\n" * 1500, "b": "more words\n" * 1500})
    result = project.act(call("Read", file_path="a"), call("Read", file_path="b"), *[serve] * 9)
    assert result.status == "done" and len(json.dumps(project.model.requests[2])) > 8000 * 3.5


def test_a_request_that_cannot_fit_the_rate_limit_says_so_at_once(project):
    result = project.act(*[Turn(TOO_LARGE, status=429)] * 9)
    assert (result.error_kind, len(project.model.requests)) == ("rate_limit", 1)
    assert "tokens per minute" in result.text and "context window" not in result.text


def test_a_found_tool_is_called_with_its_arguments_as_text(project):
    patch = "*** Begin Patch\n*** Add File: new.txt\n+new\n*** End Patch\n"
    project.act(call("CallTool", name="ApplyPatch", arguments=json.dumps({"patch": patch})))
    (spec,) = [
        each["function"] for each in project.model.requests[0]["tools"] if each["function"]["name"] == "CallTool"
    ]
    assert spec["parameters"]["properties"]["arguments"]["type"] == "string"
    assert project.read("new.txt") == "new\n"


READ = call("Read", file_path="code.txt")


def test_doctor_live_makes_one_tool_round(project):
    assert "tool call" not in project.cli("doctor").stdout and not project.model.requests
    project.model.script[:] = [READ, lambda request: say(request["messages"][-1]["content"])]
    done = project.cli("doctor", "--live")
    assert (done.returncode, len(project.model.requests)) == (0, 2)
    assert "it read the result" in done.stdout and "counts no tokens" in done.stdout


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ([Turn("wrong key", status=401)], "401: wrong key"),
        ([say("I cannot read files.")], "called no tool"),
        ([READ, say("Which file?")], "did not repeat the tool's result"),
    ],
)
def test_doctor_live_names_the_step_that_failed(project, script, problem):
    project.model.script[:] = script
    done = project.cli("doctor", "--live")
    assert done.returncode == 1 and problem in done.stdout
