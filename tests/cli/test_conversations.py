import base64
import json
import re
import subprocess

import pytest

from tests.support.model import Turn, bash, call, edit, outside, say, write
from tests.support.project import eventually
from tests.support.texts import numbered_lines

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
WAIT = ["--on-ask", "wait"]


def talk(project, *answers, flags=()):
    """One turn for each answer. Returns the conversation's id."""
    id = None
    for number, answer in enumerate(answers, 1):
        project.model.script[:] = [say(answer)]
        done = project.cli("run", "--json", *(["--resume", id] if id else []), *flags, f"Question {number}")
        id = done.result["conversation"]
    return id


def test_list_rename_export_and_delete(project):
    id = project.write({"f": "a\n"}).run(edit("f", "a", "b"), say("Changed ![x](http://y).")).result["conversation"]
    project.cli("conversations", "rename", id, "My title")
    (listed,) = project.cli("conversations", "--json").result
    assert (listed["id"], listed["title"], listed["turns"], listed["status"]) == (id, "My title", 1, "done")
    exported = project.cli("conversations", "export", id).stdout
    assert exported.startswith("# My title\n") and '"old_string": "a"' in exported and "![x]" not in exported
    project.cli("conversations", "delete", id)
    assert not list(project.home.rglob(f"{id}*.*"))
    assert project.cli("run", "--resume", id, "x").returncode == 2


def test_a_branch_has_the_turns_up_to_the_one_named(project):
    id = talk(project, "heron", "stork")
    branch = project.cli("conversations", "branch", id, "--turn", "1").stdout.strip()
    project.run(flags=["--resume", branch])
    assert "heron" in str(project.model.requests[-1]) and "stork" not in str(project.model.requests[-1])
    assert project.cli("conversations", "branch", id, "--turn", "3").returncode == 2


def test_the_last_request_and_the_next_are_shown_exactly(project):
    id = talk(project, "heron", flags=["--reasoning", "high"])
    assert json.loads(project.cli("conversations", "request", id).stdout) == project.model.requests[-1]
    shown = project.cli("run", "--continue", "--dry-run", "Next.").stdout
    assert len(project.model.requests) == 1
    project.cli("run", "--continue", "Next.")
    assert json.loads(shown) == project.model.requests[-1]


def test_context_is_the_last_turns_and_the_model_can_change(project):
    id = talk(project, "heron", "stork")
    project.run(flags=["--resume", id, "--context-turns", "2", "--model", "openai-compatible/other"])
    sent = project.model.requests[-1]
    assert ("heron" in str(sent), "stork" in str(sent), sent["model"]) == (False, True, "other")
    project.run(flags=["--resume", id])
    assert "heron" in str(project.model.requests[-1])


def test_an_unsaved_conversation_leaves_no_words_but_its_change_can_be_accepted(project):
    project.write({"big": "albatross\n" * 9000}).model.script[:] = [call("Grep", pattern="albatross"), write("n", "x")]
    project.cli("run", "--no-save", "albatross")
    assert not [path for path in project.home.rglob("*") if path.is_file() and b"albatross" in path.read_bytes()]
    assert project.cli("accept").returncode == 0


def test_files_are_attached_by_mention_and_by_flag(project):
    project.write({"my notes.txt": "heron\n", "rows": numbered_lines(), "dot.png": PNG, "data.bin": b"\0\1"})
    project.cli("run", "--attach", "dot.png", 'See @"my notes.txt", @rows:3-4 and @someone.')
    text, image = project.model.requests[-1]["messages"][-1]["content"]
    assert "heron" in text["text"] and "row 02\nrow 03\n```" in text["text"]
    assert base64.b64encode(PNG).decode() in image["image_url"]["url"]
    refused = project.cli("run", "--attach", "data.bin", "x")
    assert refused.returncode == 2 and "binary" in refused.stderr


def test_the_next_turn_learns_what_was_rejected_or_rewritten(project):
    turn = edit("f", "row 01", "kept") + edit("f", "row 15", "unwanted") + edit("f", "row 30", "rough")
    proposal = project.write({"f": numbered_lines()}).run(turn).result["proposal"]
    project.cli("reject", "--hunk", proposal["hunks"][1]["id"])
    project.cli("accept")
    project.write({"f": project.read("f").replace("rough", "polished")}).run(flags=["--continue"])
    told = project.model.requests[-1]["messages"][-1]["content"]
    assert "rejected your change at f:16" in told and "+unwanted" in told
    assert "rewrote what you proposed at f:31" in told and "polished" in told
    assert "kept" not in told


def test_hunks_that_need_the_rest_get_a_warning(project):
    project.write({"a.py": "A = 1\n", "b.py": "from a import A\n"})
    hunks = project.run(edit("a.py", "A", "B") + edit("b.py", "A", "B")).result["proposal"]["hunks"]
    done = project.cli("accept", "--hunk", hunks[0]["id"])
    assert done.returncode == 3 and "need others" in done.stderr and "b.py:1" in done.stderr


def test_an_approved_call_runs_once_even_when_two_processes_answer(project):
    calls = call("Glob", pattern="*") + bash("echo once >> log; sleep 0.3") + write("after", "x")
    waiting = project.run(calls, say("Finished."), flags=[*WAIT, "--apply"])
    id = waiting.result["conversation"]
    assert (waiting.returncode, project.tree()) == (4, {})
    assert "echo once" in project.cli("conversations").stdout
    both = [project.start("approve", id, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert sorted(process.wait(60) == 0 for process in both) == [False, True]
    assert (project.tree(), len(project.model.requests)) == ({"log": b"once\n", "after": b"x"}, 2)


def test_a_denial_from_any_folder_goes_to_the_model_and_the_next_question_waits_too(project):
    id = project.run(outside("touch a"), outside("touch b"), flags=WAIT).result["conversation"]
    root, project.root = project.root, project.home
    assert project.cli("deny", id, "--reason", "not that one").returncode == 4
    assert "not that one" in project.model.results[0]
    assert project.cli("approve", id).returncode == 0
    assert [path.name for path in root.iterdir()] == ["b"]


def test_resuming_instead_of_answering_drops_the_call(project):
    id = project.run(outside("touch a"), flags=WAIT).result["conversation"]
    assert project.run(flags=["--resume", id]).returncode == 0
    assert (project.cli("approve", id).returncode, project.tree()) == (2, {})


def test_cost_is_counted_and_stops_a_run_cleanly(project):
    turns = [write(f"f{number}", "x") for number in range(9)]
    for turn in turns:
        turn.usage = (100_000, 1000)
    done = project.run(
        *turns,
        flags=[
            "--apply",
            "--model",
            "mistral/codestral-latest",
            "--base-url",
            project.model.url,
            "--max-cost",
            "0.05",
        ],
    )
    assert (done.returncode, len(project.model.requests), project.tree()) == (1, 2, {})
    assert "max_cost" in done.result["text"] and len(done.result["proposal"]["hunks"]) == 2
    assert done.result["usage"]["cost"] == pytest.approx(2 * (0.03 + 0.0009))


def test_quick_actions_may_use_a_cheaper_model(project):
    project.write({"a.py": "print(a)\n"}).cli("fix", "--quick-model", "openai-compatible/cheap")
    project.run(Turn("Hi."), flags=["--quick-model", "openai-compatible/cheap"])
    assert [request["model"] for request in project.model.requests] == ["cheap", "scripted"]


def test_doctor_gives_each_problem_its_remedy(project):
    healthy = project.cli("doctor")
    assert healthy.returncode == 0
    assert {"config", "model", "key", "checker", "ripgrep", "sandbox"} <= {
        r.split()[1] for r in healthy.stdout.splitlines()
    }
    del project.env["LSP_AGENT_BASE_URL"]
    sick = project.cli("doctor", "--model", "anthropic/claude-sonnet-5-6")
    assert sick.returncode == 1 and "ANTHROPIC_API_KEY" in sick.stdout


def test_an_approval_does_not_cover_a_later_call_with_the_same_id(project):
    def numbered_from_zero(turn):
        return Turn(raw=re.sub(rb'"id": "c\d+"', b'"id": "call_0"', turn.body()))

    id = project.run(*map(numbered_from_zero, [outside("touch a"), outside("touch b")]), flags=WAIT).result[
        "conversation"
    ]
    assert (project.cli("approve", id).returncode, list(project.tree())) == (4, ["a"])


def test_a_branch_of_a_waiting_conversation_does_not_wait(project):
    id = project.run(outside("touch a"), flags=WAIT).result["conversation"]
    branch = project.cli("conversations", "branch", id).stdout.strip()
    assert (project.cli("approve", branch).returncode, project.tree()) == (2, {})


def test_an_address_with_a_password_is_not_stored_and_is_asked_for_again(project):
    address = project.model.url.replace("//", "//me:hunter2@")
    id = project.run(outside("touch a"), flags=[*WAIT, "--base-url", address]).result["conversation"]
    assert not any(b"hunter2" in path.read_bytes() for path in project.home.rglob("*") if path.is_file())
    del project.env["LSP_AGENT_BASE_URL"]
    assert "`base_url`" in project.cli("approve", id).stderr and project.tree() == {}
    project.env["LSP_AGENT_BASE_URL"] = address
    assert (project.cli("approve", id).returncode, project.tree()) == (0, {"a": b""})


def test_the_step_limit_spans_a_wait(project):
    turns = call("Glob", pattern="*"), bash("touch a"), say("Too late.")
    id = project.run(*turns, flags=[*WAIT, "--max-steps", "2"]).result["conversation"]
    assert (project.cli("approve", id).returncode, len(project.model.requests)) == (1, 2)


def test_a_turn_that_is_not_saved_cannot_wait(project):
    assert (project.run(bash("touch a"), flags=[*WAIT, "--no-save"]).returncode, project.model.requests) == (2, [])


@pytest.mark.parametrize("name", ["gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_the_cost_limit_holds_for_a_known_model_behind_a_gateway(project, name):
    turns = [Turn(calls=write(f"f{number}", "x").calls, usage=(50_000, 1000)) for number in range(3)]
    done = project.run(*turns, flags=["--model", f"openai-compatible/{name}", "--max-cost", "0.05"])
    assert (done.returncode, len(project.model.requests)) == (1, 1) and "max_cost" in done.result["text"]


def test_lines_past_the_end_of_a_file_attach_all_of_it(project):
    project.write({"a.txt": "heron\n"}).cli("run", "See @a.txt:99")
    assert "heron" in project.model.told


def test_a_call_that_was_killed_after_its_approval_is_not_run_again(project):
    id = project.run(outside("echo once >> log; sleep 5"), flags=WAIT).result["conversation"]
    with project.start("approve", id) as process:
        eventually(lambda: project.tree().get("log"))
        process.kill()
    assert "unfinished" in project.cli("conversations").stdout
    assert (project.cli("approve", id).returncode, project.run(flags=["--resume", id]).returncode) == (2, 0)
    assert project.read("log") == "once\n" and "Interrupted" in project.model.results[0]


def test_a_waiting_question_takes_any_of_its_options(project):
    id = project.run(outside("touch a"), flags=WAIT).result["conversation"]
    assert project.cli("approve", id, "--answer", "Always").returncode == 0
    assert (list(project.tree()), project.cli("permissions", "saved").stdout) == (["a"], "Bash(touch a)\n")
