import asyncio

from tests.support.model import Turn, bash, call, held, outside, say, write
from tests.support.project import Listener
from tests.tools.teams.test_agents import agent


def scripts(**turns):
    def answer(request):
        name = next((name for name in turns if f"You are the agent {name}," in str(request["messages"])), "lead")
        return turns[name].pop(0) if turns[name] else say("Done.")

    return [answer] * 100


def test_one_agents_command_loses_no_edit_of_anothers(project):
    steps = {n: [step for i in range(6) for step in (write(f"{n}{i}", "x"), bash(f"touch {i}"))] for n in "abcd"}
    project.act(*scripts(lead=[sum(map(agent, "abcd"), Turn())], **steps), mode="bypass")
    assert {f"{n}{i}" for n in "abcd" for i in range(6)} <= project.tree().keys()


def test_a_yes_applies_only_what_the_question_showed(project):
    late = held(write("unseen", "x"))

    class Slow(Listener):
        async def ask(self, question):
            late.gate.set()
            await asyncio.sleep(0.5)
            return question.answer(["yes"])

    script = scripts(lead=[write("seen", "x"), agent("a") + agent("b")], a=[outside("touch ran")], b=[late])
    result = project.act(*script, frontend=Slow(), mode="default")
    assert sorted(project.tree()) == ["ran", "seen"] and "unseen" in result.proposal.diff


def test_a_profiles_deny_rule_holds_for_a_search(project, team):
    project.write({".claude/agents/r.md": "---\ndeny: ['Read(deploy/**)']\n---\n", "deploy/key": "heron"})
    team(agent("r", subagent_type="r"), r=[call("Grep", pattern="her")])
    assert "heron" not in project.results("r")[0]


def test_a_deny_rule_follows_the_conversation_into_a_worktree(repository, team):
    rules = ["--allow", "EnterWorktree", "--deny", f"Read({repository.root}/gone)"]
    team(call("EnterWorktree", name="topic"), call("Read", file_path="gone"), flags=rules)
    assert "Not allowed" in repository.results("lead")[1]


def test_another_branchs_tool_files_are_not_run(repository):
    project, ran = repository, repository.home / "ran"
    project.git("checkout", "-qb", "other")
    project.write({".lsp-agent/tools/t.py": f"open({str(ran)!r}, 'w')"})
    for step in (["add", "-A"], ["commit", "-qm", "tools"], ["checkout", "-q", "main"]):
        project.git(*step)
    flags = ["--trust", "--allow", "EnterWorktree"]
    id = project.run(call("EnterWorktree", name="other"), flags=flags).result["conversation"]
    assert project.run(flags=[*flags, "--resume", id]).returncode == 0 and not ran.exists()
