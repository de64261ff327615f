"""A worktree has the submodules that the workspace has."""

import pytest

from tests.support.model import call, edit
from tests.tools.teams.test_agents import agent


@pytest.fixture
def with_submodule(repository):
    (source := repository.root.parent / "lib").mkdir()
    (source / "core.txt").write_text("committed\n")
    (source / "other.txt").write_text("committed\n")
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "first"]):
        repository.git(*step, cwd=source)
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(source), "vendor/lib")
    repository.git("commit", "-qm", "second")
    return repository


def test_an_agent_reads_and_edits_a_submodule_in_its_worktree(with_submodule, team):
    project = with_submodule.write({"vendor/lib/other.txt": "uncommitted\n"})
    reads = call("Read", file_path="vendor/lib/core.txt") + call("Read", file_path="vendor/lib/other.txt")
    team(agent("kid", isolation="worktree"), kid=[reads, edit("vendor/lib/core.txt", "committed", "edited")])
    assert project.results("kid")[:2] == ["1\tcommitted", "1\tuncommitted"]
    assert (project.read("vendor/lib/core.txt"), project.read("vendor/lib/other.txt")) == ("edited\n", "uncommitted\n")
    assert project.git("worktree", "list").count("\n") == 1


def test_an_entered_worktree_has_its_submodules_and_is_clean(with_submodule, team):
    read = call("Read", file_path="vendor/lib/core.txt")
    team(call("EnterWorktree", name="side"), read, call("ExitWorktree", action="remove"), flags=["--mode", "bypass"])
    assert with_submodule.results("lead")[1] == "1\tcommitted"
    assert with_submodule.git("worktree", "list").count("\n") == 1
