"""Real git, in repositories whose helpers only leave a mark."""

import asyncio
import os
import subprocess

import pytest

from lsp_agent.permissions.decide import Call
from lsp_agent.permissions.git import safe_git_environment

READS = "git status; git diff; git diff HEAD --submodule=diff; git log -p -3 --format='%h %G?'; git blame a.txt; "
READS += "git grep --textconv a; git describe --always --dirty; git show; git ls-files -m"
HELPERS = ["core.fsmonitor", "diff.x=y.textconv", "diff.x=y.command", "diff.external", "filter.x=y.clean"]
HELPERS += ["filter.x=y.process", "gpg.program", "hook"]


@pytest.fixture
def mark(project):
    helper = project.home / "helper"
    helper.write_text(f"#!/bin/sh\n: > '{project.home}/mark'\n")
    helper.chmod(0o755)
    return project.home / "mark"


def repository(project, folder):
    folder.mkdir(exist_ok=True)
    for name, text in {"a.txt": "old\n", "b.txt": "b\n", ".gitattributes": "*.txt diff=x=y filter=x=y\n"}.items():
        (folder / name).write_text(text)
    for arguments in (["init", "-q"], ["-c", "advice.addEmbeddedRepo=false", "add", "."], ["commit", "-qm", "First"]):
        project.git(*arguments, cwd=folder)


def arm(project, folder, key, included=False):
    (folder / "a.txt").write_text("new\n")
    os.utime(folder / "b.txt", (1, 1))
    if key == "hook":
        (folder / ".git/hooks").mkdir(exist_ok=True)
        (folder / ".git/hooks/post-index-change").symlink_to(project.home / "helper")
        return
    if key == "gpg.program":
        signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n"
        (project.home / "commit").write_text(project.git("cat-file", "commit", "HEAD").replace("\n\n", signature, 1))
        project.git("update-ref", "HEAD", project.git("hash-object", "-wt", "commit", project.home / "commit").strip())
    project.git("config", *["--file", ".git/more"] * included, key, project.home / "helper", cwd=folder)
    if included:
        project.git("config", "include.path", "more", cwd=folder)


def run(project, variables):
    environment = project.env | variables
    return subprocess.run(READS, shell=True, cwd=project.root, env=environment, capture_output=True, text=True).stdout


def assert_disarmed(project, judge, mark):
    assert judge(READS).outcome == "allow"
    output = run(project, asyncio.run(safe_git_environment(project.root, READS)))
    assert not mark.exists()
    assert "-old\n+new\n" in output
    for path in project.root.rglob("b.txt"):
        os.utime(path, (2, 2))  # the first run may have refreshed the index, which leaves the hook nothing to report
    run(project, {})
    assert mark.exists(), "without the variables the helper runs"


@pytest.mark.parametrize("included", [False, True])
@pytest.mark.parametrize("key", HELPERS)
def test_no_helper_starts_and_the_diff_is_still_shown(project, judge, mark, key, included):
    repository(project, project.root)
    arm(project, project.root, key, included)
    assert_disarmed(project, judge, mark)


@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.x=y.clean", "diff.x=y.textconv"])
def test_nor_does_a_submodules(project, judge, mark, key):
    repository(project, project.root / "sub")
    repository(project, project.root)
    arm(project, project.root / "sub", key)
    assert_disarmed(project, judge, mark)


def test_git_asks_where_the_variables_do_not_reach(project, judge, mark):
    repository(project, project.root)
    repository(project, project.root / "other")
    commands = ("git -C other status", "cd other && git diff", "git status && make", "g''it status")
    commands += (Call("write_stdin", command="git status"),)
    assert {judge(command, allow=("Bash(make)",)).outcome for command in commands} == {"allow"}
    for folder in (project.root, project.root / "other"):
        arm(project, folder, "core.fsmonitor")
    assert {judge(command, allow=("Bash(make)",)).outcome for command in commands} == {"ask"}
    assert {judge(command, allow=("Bash(make)",), trusted=True).outcome for command in commands} == {"allow"}


def test_a_bare_repository_inside_the_workspace_asks(project, judge):
    project.git("init", "-q", "--bare", "inner")
    assert judge("cd inner/refs && git log").outcome == "ask"
