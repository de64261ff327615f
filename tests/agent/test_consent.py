"""Questions, and the review point before a command on the real files."""

import pytest

from lsp_agent.agent.task import Task
from tests.support.model import bash, call, edit, patch, say, write
from tests.support.project import Listener

SCRIPT = {"t.sh": "echo before\n"}
EDIT, RUN = edit("t.sh", "before", "after"), call("Bash", command="sh t.sh", outside=True)


def questions_for(project, answer, *turns, **options):
    user = Listener(answer)
    project.last = project.act(*turns, frontend=user, **options)
    return user.questions


def test_a_question_says_in_words_what_always_allows_and_once_means_once(project):
    first, _ = questions_for(project, "Yes, once", bash("touch a"), bash("touch a"))
    assert first.options == ("Yes, once", "This conversation", "Always", "Trust this workspace", "No")
    assert "go on allowing `touch a`." in first.text and "Bash(" not in first.text


def test_this_conversation_outlives_the_task_but_not_the_conversation(project):
    assert len(questions_for(project, "This conversation", bash("touch a"), bash("touch a"))) == 1
    assert not questions_for(project, "No", bash("touch a"), task=Task("More.", "More", project.last.conversation))
    assert questions_for(project, "No", bash("touch a"))


def test_always_is_saved_outside_the_workspace_and_deny_still_wins(project):
    questions_for(project, "Always", bash("touch a"))
    assert list(project.tree()) == ["a"]
    assert project.cli("permissions", "explain", "touch a").stdout.startswith("allow")
    assert "forbids" in project.result_of(bash("touch a"), deny=["Bash(touch *)"])
    project.cli("permissions", "saved", "--forget", project.cli("permissions", "saved").stdout.strip())
    assert questions_for(project, "No", bash("touch a"))


def test_the_users_reason_reaches_the_model(project):
    questions_for(project, "No: use make", bash("touch a"))
    assert "the user said no: use make" in project.model.results[0]


def test_without_a_shadow_a_read_runs_at_once_and_names_what_the_disk_lacks(project):
    assert not questions_for(project.write(SCRIPT), "No", EDIT, bash("cat t.sh"), mode="default", shadow="off")
    assert "before" in project.model.results[1] and project.model.results[1].endswith("changes to: t.sh]")


def test_one_question_shows_the_hunks_the_verdict_and_the_command(project):
    project.write({**SCRIPT, "a.py": "x = 1\n"})
    (asked,) = questions_for(project, "No", edit("a.py", "1", "y"), RUN, mode="default")
    assert "Apply 1 hunk, then run Bash: sh t.sh\nAdds 1 error" in asked.text
    assert "+x = y" in asked.proposal.diff
    assert project.read("a.py") == "x = 1\n"


def test_a_later_question_shows_only_what_it_would_apply(project):
    turns = EDIT, RUN, edit("t.sh", "after", "later"), RUN
    _, second = questions_for(project.write(SCRIPT), "Yes, once", *turns, mode="default")
    assert "-echo after\n+echo later" in second.proposal.diff


def test_with_nobody_to_ask_the_refusal_names_apply(project):
    assert "--apply" in project.write(SCRIPT).result_of(EDIT, RUN, mode="default", allow=["Bash(sh *)"])
    assert project.tree() == {"t.sh": b"echo before\n"}


def test_the_verdict_the_diff_and_undo_span_the_whole_task(project):
    project.write({**SCRIPT, "a.py": "RATE: int = 'x'\n", "old": "o\n", "notes": "1\n2\n3\n"})
    before = project.tree()

    def typing(_):
        project.write({"notes": project.read("notes").replace("3", "mine")})
        return write("last", "l\n")

    first = (
        edit("a.py", "'x'", "1")
        + edit("notes", "1", "one")
        + patch("*** Delete File: old\n*** Add File: d/n.py\n+N = 1\n")
    )
    turns = first, RUN, EDIT + edit("notes", "one", "uno"), RUN, typing
    assert len(questions_for(project, "For this task", *turns, mode="default")) == 1
    assert "after" in project.model.results[-2]
    proposal = project.last.proposal
    assert (proposal.applied, [hunk.path for hunk in proposal.hunks], proposal.check.fixed) == (False, ["last"], 1)
    assert all(line in proposal.diff for line in ("-RATE: int = 'x'", "-1\n+uno", "+N = 1", "-o", "+l", " mine"))
    project.cli("accept")
    project.cli("undo")
    assert project.tree() == {**before, "notes": b"1\n2\nmine\n"}
    assert project.cli("undo").returncode == 1


def test_an_error_from_an_applied_step_still_counts(project):
    project.write({**SCRIPT, "lib.py": "A = 1\n", "use.py": "from lib import A\n"})
    done = project.run(edit("lib.py", "A", "B"), RUN, flags=["--apply", "--allow", "Bash", "--patch", "../p.diff"])
    assert (done.returncode, done.result["proposal"]["applied"]) == (3, True)
    assert "+B = 1" in (project.root.parent / "p.diff").read_text()


def test_what_a_command_does_to_the_tasks_files_is_judged_too(project):
    project.write({"a.py": "A: int = 1\n" + "\n" * 9 + "B: int = 2\n"})
    done = project.run(edit("a.py", "1", "3"), bash("sed -i s/2/None/ a.py"), flags=["--apply", "--allow", "Bash"])
    assert done.returncode == 3 and "+B: int = None" in done.result["proposal"]["diff"]


def test_one_undo_spans_edits_and_a_commands_change_between_them(project):
    project.write({"a": "1\n" + "\n" * 9 + "2\n", "b": "1\n"})
    project.run(edit("a", "1", "3"), bash("sed -i s/2/4/ a"), edit("b", "1", "5"), flags=["--apply", "--allow", "Bash"])
    project.cli("undo")
    assert project.tree() == {"a": b"1\n" + b"\n" * 9 + b"2\n", "b": b"1\n"}


def test_each_question_of_a_waiting_call_gets_its_own_answer(project):
    asks = call("AskUserQuestion", questions=[{"question": "Which?"}, {"question": "When?"}])
    id = project.run(asks, flags=["--on-ask", "wait"]).result["conversation"]
    assert "When?" in project.cli("approve", id, "--json", "--answer", "A").result["text"]
    project.cli("approve", id, "--answer", "Now")
    assert project.model.results == ["Which?\nA\n\nWhen?\nNow"]


@pytest.mark.parametrize(
    ("settings", "offered"),
    [({"no_tools": True}, []), ({"allowed_tools": ["read", "ApplyPatch"]}, ["Read", "ApplyPatch"])],
)
def test_the_catalogue_can_be_narrowed(project, settings, offered):
    assert "no tool `Write`" in project.result_of(write("f", "x"), **settings)
    assert [each["function"]["name"] for each in project.model.requests[0].get("tools", [])] == offered


def test_a_disallowed_tool_cannot_be_reached_another_way_and_a_slip_is_caught(project):
    sneaky = call("CallTool", name="FileWrite", arguments={"file_path": "f", "content": "x"})
    project.run(sneaky, flags=["--apply", "--disallowed-tools", "Write,Bash"])
    assert project.tree() == {}
    assert "Did you mean `Write`?" in project.cli("run", "--disallowed-tools", "Wrte", "x").stderr


def test_secrets_are_masked_in_prompts_and_results_and_never_written_back(project):
    project.write({".env": "TOKEN=made-up-secret-90210\n", "conf.py": 'TOKEN = "made-up-secret-90210"\nA = 1\n'})

    def write_back(request):
        return write("conf.py", request["messages"][-1]["content"].split("\t")[1])

    task = Task("Look at @conf.py and @.env", "Look", said="Look at @conf.py and @.env")
    project.act(call("Read", file_path="conf.py"), write_back, say("Done."), task=task)
    assert "A = 1" in project.model.told and "mask" in project.model.results[1]
    assert "90210" not in str(project.model.requests)
    assert not [path for path in project.home.rglob("*.jsonl") if "90210" in path.read_text()]
    assert "90210" in project.read("conf.py")


@pytest.mark.parametrize(
    ("change", "fixed", "added"), [("*** Add File: new.py\n+N = 1\n", 1, 0), ("*** Delete File: lib.py\n", 0, 1)]
)
def test_so_does_a_file_that_an_applied_step_added_or_deleted(project, change, fixed, added):
    project.write({**SCRIPT, "lib.py": "A = 1\n", "use.py": "from lib import A\nfrom new import N\n"})
    check = project.act(patch(change), RUN, mode="bypass").proposal.check
    assert (check.fixed, len(check.added)) == (fixed, added)
