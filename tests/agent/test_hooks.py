"""Hooks, run for real in a shadow."""

import json
import shlex

import pytest

from lsp_agent.models.messages import Notice
from tests.support.model import bash, call, edit, say
from tests.support.project import Listener

PATCH = "*** Begin Patch\n*** Update File: a.txt\n@@\n-heron\n+egret\n*** End Patch"


@pytest.fixture(autouse=True)
def files(project):
    project.write({"a.txt": "heron\n"})


def hook(event, command, **more):
    return {"event": event, "command": command, **more}


def prints(**output):
    return f"echo {shlex.quote(json.dumps(output))}"


def decides(decision, **more):
    return prints(hookSpecificOutput={"permissionDecision": decision, "permissionDecisionReason": "BECAUSE", **more})


def notices(user):
    return [event.text for event in user.events if isinstance(event, Notice)]


def test_a_hook_gets_the_call_and_can_refuse_it(project, model):
    refuse = hook("PreToolUse", "cat >&2; exit 2", matcher="Write|Edit")
    project.act(edit("a.txt", "heron", "egret"), call("ApplyPatch", patch=PATCH), bash("ls"), hooks=[refuse])
    own, alike = (json.loads(result[result.index("{") :]) for result in model.results[:2])
    assert own["tool_input"]["new_string"] == "egret" and own["permission_mode"] == "acceptEdits"
    assert (alike["tool_name"], alike["tool_input"]) == ("Edit", {"file_path": str(project.root / "a.txt")})
    assert project.read("a.txt") == "heron\n" and model.results[2].startswith("a.txt")


@pytest.mark.parametrize("shadow", ["auto", "copy"])
def test_a_formatter_changes_the_draft_and_not_the_files(project, model, shadow):
    script = "import json, sys; open(json.load(sys.stdin)['tool_input']['file_path'], 'a').write('formatted\\n')"
    hooks = [
        hook("PostToolUse", "python3", args=["-c", script], matcher="Edit"),
        hook("Stop", 'echo last >> "$CLAUDE_PROJECT_DIR/a.txt"'),
    ]
    result = project.act(edit("a.txt", "heron", "egret"), mode="default", hooks=hooks, shadow=shadow)
    assert "+egret\n+formatted\n+last\n" in result.proposal.diff and project.tree() == {"a.txt": b"heron\n"}
    assert "a.txt" in model.results[0].splitlines()[-1] and "hook" in model.results[0]


def test_one_that_hangs_or_fails_is_named_and_loses_nothing(project):
    hooks = [hook("PostToolUse", "echo half > a.txt; sleep 60", timeout=0.3), hook("Stop", "echo Oops >&2; exit 1")]
    project.act(edit("a.txt", "heron", "egret"), frontend=(user := Listener()), hooks=hooks)
    hung, failed = notices(user)
    assert "sleep 60` was stopped after 0.3 s" in hung and failed.endswith("failed with status 1. Oops")
    assert project.read("a.txt") == "egret\n"


def test_a_hooks_decision_counts_no_more_than_a_rule(project, model):
    allow = hook("PreToolUse", decides("allow"))
    steps = bash("expr 6 \\* 7 | tee /dev/null"), call("Read", file_path="a.txt"), call("Read", file_path=".git/x")
    project.act(*steps, hooks=[allow], deny=["Read(a.txt)"])
    assert model.results[0].startswith("42") and all("Not allowed" in result for result in model.results[1:])
    project.act(bash("ls"), frontend=(user := Listener("No")), hooks=[allow, hook("PreToolUse", decides("ask"))])
    assert "BECAUSE" in user.questions[0].text


def test_arguments_that_a_hook_puts_in_are_judged(project):
    swap = hook("PreToolUse", prints(hookSpecificOutput={"updatedInput": {"command": "cat ../x"}}), when="Bash(ls *)")
    project.act(bash("pwd && ls -l"), bash("echo kept"), hooks=[swap])
    assert "outside the workspace" in project.model.results[0] and project.model.results[1].startswith("kept")


def test_hooks_on_a_start_and_a_prompt(project, model):
    hooks = [hook("SessionStart", "echo $((6 * 7))", matcher="startup"), hook("UserPromptSubmit", "grep -o 'Do it'")]
    project.act(hooks=hooks)
    assert "says:\n42" in model.told and "says:\nDo it" in model.told
    model.requests.clear()
    result = project.act(hooks=[hook("UserPromptSubmit", prints(decision="block", reason="Not today"))])
    assert result.status == "failed" and result.text.endswith("Not today") and not model.requests


def test_a_hook_can_send_the_model_back_or_end_the_task(project, model):
    once = hook("Stop", """grep -q '"stop_hook_active": true' || { echo Run the tests >&2; exit 2; }""")
    assert project.act(say("First."), say("Second."), hooks=[once]).text == "Second."
    assert "objects: Run the tests" in model.told
    halt = hook("PostToolUse", prints(**{"continue": False, "stopReason": "Enough"}))
    result = project.act(edit("a.txt", "heron", "egret") + bash("ls"), hooks=[halt])
    assert result.text.endswith("Enough") and not result.proposal.applied


def test_context_from_a_stop_hook_keeps_the_model_working(project, model):
    advice = prints(hookSpecificOutput={"additionalContext": "Run the tests"})
    once = hook("Stop", f"""grep -q '"stop_hook_active": true' || {advice}""")
    assert project.act(say("First."), say("Second."), hooks=[once]).text == "Second." and "Run the tests" in model.told


def test_a_patch_does_not_get_past_a_hook_for_write(project):
    hooks = [hook("PreToolUse", "grep -o a.txt >&2; exit 2", matcher="Write")]
    assert "objects: a.txt" in project.result_of(call("ApplyPatch", patch=PATCH), hooks=hooks)
