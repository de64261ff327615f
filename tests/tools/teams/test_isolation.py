import os

import pytest

from tests.support.model import Turn, bash, call, edit, write
from tests.tools.teams.test_agents import agent

ISOLATED, BYPASS = agent("kid", isolation="worktree"), ["--mode", "bypass"]


def test_a_worktree_agent_starts_from_the_view_and_its_work_is_merged_and_checked(repository, team):
    project = repository.write({"unsaved": "u\n"})
    project.git("config", "core.autocrlf", "false")
    kid = [
        bash("cat a.py unsaved; rm gone; echo n > ignored"),
        edit("a.py", "B = 2", "B = A + 1"),
        write("c.py", "from a import B\n"),
    ]
    done = team(edit("a.py", "A = 1", "A = 5"), agent("kid", isolation="worktree"), kid=kid, flags=["--allow", "Bash"])
    assert "A = 5" in project.results("kid")[0] and "u\n" in project.results("kid")[0]
    assert (done.result["proposal"]["check"]["state"], project.read("gone")) == ("unchecked", "g\n")
    assert len(project.cli("proposals", "--json").result) == 1 and project.cli("undo").returncode == 1
    project.cli("accept")
    assert project.git("status", "--short").split("\n") == [" M a.py", " D gone", "?? c.py", "?? unsaved", ""]
    assert (project.read("a.py"), project.git("worktree", "list").count("\n")) == ("A = 5\n\n\n\nB = A + 1\n", 1)


def test_work_that_cannot_be_merged_is_kept(repository, team):
    def meanwhile(_):
        repository.write({"a.py": "A = 'mine'\n"})
        return edit("a.py", "A = 1", "A = 7")

    done = team(agent("kid", isolation="worktree"), kid=[call("Read", file_path="a.py"), meanwhile])
    assert done.result["proposal"] is None and "not merged" in repository.results("lead")[0]
    assert [path.read_text()[:5] for path in repository.home.rglob("a.py")] == ["A = 7"]


def test_an_ignored_file_that_it_wrote_and_a_new_scripts_mode_come_back(repository, team):
    team(ISOLATED, kid=[write("ignored", "notes"), bash("echo true > run; chmod +x run")], flags=BYPASS)
    assert repository.read("ignored") == "notes" and os.access(repository.root / "run", os.X_OK)


@pytest.mark.parametrize("last", [bash("git init -q inner"), Turn("no credit", status=402)])
def test_the_parent_is_told_where_the_work_is_that_did_not_come_back(repository, team, last):
    team(ISOLATED, kid=[write("new", "x"), last], flags=BYPASS)
    (kept,) = repository.home.rglob("new")
    assert f"Its worktree is kept: {kept.parent}" in repository.results("lead")[0]


def test_it_cannot_write_the_users_own_files_past_the_review(repository, team):
    real = repository.root / "a.py"
    team(ISOLATED, kid=[edit(str(real), "A = 1", "A = 7")], flags=["--allow", f"Edit({repository.root}/**)"])
    assert "A = 1" in real.read_text() and "only edit the files in your worktree" in repository.results("kid")[0]
    assert "Your workspace is now" in str(repository.heard["kid"])


@pytest.mark.parametrize("pattern", ["{}/gone", "gone", "./gone"])
def test_a_deny_rule_covers_a_file_and_its_copy(repository, team, pattern):
    reads = [call("Read", file_path=name) for name in ("gone", str(repository.root / "gone"))]
    rules = ["--deny", f"Read({pattern.format(repository.root)})", "--allow", f"Read({repository.root}/**)"]
    team(ISOLATED, kid=reads, flags=rules)
    assert [result[:21] for result in repository.results("kid")] == ["Not allowed: the rule"] * 2


def test_started_from_a_git_hook_it_leaves_the_users_index_and_files_alone(repository, team):
    repository.write({"gone": "staged\n"}).git("add", "gone")
    repository.env |= {"GIT_DIR": str(repository.root / ".git"), "GIT_INDEX_FILE": str(repository.root / ".git/index")}
    team(ISOLATED, kid=[edit("a.py", "A = 1", "A = 7")])
    assert repository.git("status", "--short") == " M a.py\nM  gone\n"


def test_binary_files_modes_and_symlinks_come_back(repository, team):
    (repository.root / "a.py").chmod(0o600)
    team(ISOLATED, kid=[bash("printf '\\0' > blob; chmod +x a.py; ln -s a.py link")], flags=BYPASS)
    assert (repository.read("blob"), os.readlink(repository.root / "link")) == ("\0", "a.py")
    assert (repository.root / "a.py").stat().st_mode & 0o777 == 0o700
