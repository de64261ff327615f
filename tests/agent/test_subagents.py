"""What a lead's conversation keeps of its subagents."""

from tests.support.model import Turn, bash, call, held, say, write
from tests.support.project import eventually
from tests.tools.teams.conftest import repository, team  # noqa: F401
from tests.tools.teams.test_agents import agent

# ruff: noqa: F811

WAIT = ["--on-ask", "wait"]


def costing(turn, tokens):
    turn.usage = (tokens, 0)
    return turn


def test_the_list_counts_what_agents_at_any_depth_spent_once(project, team):
    done = team(
        costing(agent("a", subagent_type="fork"), 1),
        costing(say("Done."), 20),
        a=[costing(agent("b"), 300)],
        b=[costing(say("Report."), 4000)],
    )
    (listed,) = project.cli("conversations", "--json").result
    assert listed["usage"]["input_tokens"] == done.result["usage"]["input_tokens"] == 4321


def test_an_agents_requests_still_count_after_the_turn_has_waited(project, team):
    searches = [call("Glob", pattern=str(n)) for n in range(3)]
    done = team(agent("a"), bash("touch made"), a=searches, flags=[*WAIT, "--max-steps", "6"])
    answered = project.cli("approve", done.result["conversation"])
    assert (done.returncode, answered.returncode) == (4, 1) and "after 6 steps" in answered.stderr


def test_a_turn_that_waits_tells_the_user_and_the_model_of_the_agent_that_it_stopped(project, team):
    slow = held(write("late", "x"))
    asks = lambda _: eventually(lambda: "kid" in project.heard) and bash("touch made")  # noqa: E731
    again = call("SendMessage", to="kid", message="Go on.")
    done = team(agent("kid", background=True), asks, again, kid=[slow, say("The word is heron.")], flags=WAIT)
    slow.gate.set()
    assert done.returncode == 4 and "The agent kid was stopped" in done.stderr
    assert project.cli("approve", done.result["conversation"]).returncode == 0
    heard = str(project.heard["lead"])
    assert heard.count("The agent kid was stopped") == 1 and "The word is heron." in heard


def test_a_report_that_a_failed_turn_did_not_read_reaches_the_next_process_once(project, team):
    def fails(_):
        eventually(lambda: any(b"heron" in path.read_bytes() for path in project.home.rglob("teams/*.json")))
        return Turn("no credit", status=402)

    report = lambda _: eventually(lambda: "has started" in str(project.heard["lead"])) and say("heron")  # noqa: E731
    id = team(agent("kid", background=True), fails, kid=[report]).result["conversation"]
    assert "heron" not in str(project.heard["lead"])
    for _ in range(2):
        team(flags=["--resume", id])
        assert str(project.heard["lead"]).count("heron") == 1


def test_an_agent_is_asked_while_its_worktree_is_checked_out_and_its_calls_wait_for_that(repository, team):
    project, asked = repository, repository.home / "asked"
    project.write({".gitattributes": "a.py filter=slow\n", "AGENTS.md": "Use tabs.\n"})
    for step in (["add", "-A"], ["commit", "-qm", "second"]):
        project.git(*step)
    waits = f"for i in $(seq 600); do [ -e '{asked}' ] && sleep 0.3 && exec cat; sleep 0.05; done"
    project.git("config", "filter.slow.smudge", waits)
    kid = [
        lambda _: asked.touch() or call("Read", file_path="a.py"),
        call("CodebaseGraph", operation="goToDefinition", symbol="B"),
    ]
    team(agent("kid", isolation="worktree"), kid=kid, flags=["--trust"])
    assert "Use tabs." in project.heard["kid"]["messages"][0]["content"]
    assert "B = 2" in project.results("kid")[0] and "a.py:5" in project.results("kid")[1]
    assert not list(project.home.rglob("*.sqlite"))


def test_a_worktree_that_cannot_be_made_fails_its_agent_and_leaves_nothing(project):
    project.write({"a.py": ""}).git("init", "-q")  # with no commit
    told = project.result_of(agent("kid", isolation="worktree"), write("f", "x"))
    assert "Failed: git failed" in told and list(project.tree()) == ["a.py"]
    assert not list(project.home.rglob("worktrees/*"))


def test_an_unsaved_turn_of_a_stored_conversation_takes_nothing_from_it_and_adds_nothing(project, team):
    project.write({"big": "albatross\n" * 9000})
    id = team(agent("kid"), kid=[say("The word is heron.")]).result["conversation"]
    team(call("Grep", pattern="albatross"), flags=["--resume", id, "--no-save"])
    assert not [path for path in project.home.rglob("*") if path.is_file() and b"albatross" in path.read_bytes()]
    team(call("SendMessage", to="kid", message="Again?"), kid=[], flags=["--resume", id])
    assert "The word is heron." in str(project.heard["kid"])


def test_agents_that_fail_while_their_worktrees_are_made_leave_none(repository, team):
    names = [f"kid{number}" for number in range(6)]
    started = sum((agent(name, isolation="worktree") for name in names), Turn())
    team(started, **{name: [Turn("no credit", status=402)] for name in names})
    assert all("no credit" in report for report in repository.results("lead"))
    assert not [*repository.root.glob(".git/worktrees/*"), *repository.home.rglob("worktrees/*")]
