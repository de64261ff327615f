"""A program that is not confined changes no real file from a copy, through a link or by an absolute path."""

import os
import shlex
import sys

import pytest

from lsp_agent.errors import Refusal
from lsp_agent.shadow.copy import dependencies
from lsp_agent.shadow.scanner import Scanner
from tests.shadow.driver import driving, in_a_loop
from tests.support.model import bash
from tests.support.project import Listener

PACKAGES = {"node_modules/left/index.js": "real\n", "node_modules/left/lib/more.js": "real\n"}
CHANGES = (
    *("echo 2 > index.js", "echo 2 >> index.js", "echo 2 > new", "truncate -s0 index.js", "sed -i s/real/2/ index.js"),
    *("rm index.js", "rm -r lib", "mv index.js moved", "mv lib $OWN", "mv $OWN/a lib/", "mkdir made/", "mkfifo pipe"),
    *("ln -s index.js link", "ln index.js $OWN/hard", "chmod +x index.js", "touch index.js", "touch lib"),
    "ln -s $PWD/none $OWN/dangling; echo 2 > $OWN/dangling",
)


def stamps(project):
    scanner = Scanner(project.root, watch=False)
    scanner.scan(lambda folder: False)
    return scanner.files()


@pytest.fixture
def unguarded(monkeypatch):
    """A system that cannot make a folder read-only."""
    monkeypatch.setattr("platform.machine", lambda: "s390x")


@pytest.mark.parametrize("by", ["link", "path"])
@in_a_loop
async def test_each_kind_of_write_is_refused(project, by):
    folder = "node_modules/left" if by == "link" else shlex.quote(str(project.root / "node_modules/left"))
    tries = "".join(f"(eval $1; {change}) 2>/dev/null && echo done\n" for change in CHANGES)
    script = f"IFS=; OWN=$PWD; cd {folder}\n{tries}mkdir -p lib && cat index.js"
    before = stamps(project.write({**PACKAGES, "a": "", "../t.sh": script}))
    async with driving(project.root, "copy") as d:
        command = "sh " + shlex.quote(str(project.root.parent / "t.sh"))
        assert await d.run(command, confined=False) == "real\n"
        in_its_own_folder = "'cd $OWN; rm -rf own lib dangling; cp -rL node_modules/left own; cd own'"
        assert await d.run(f"{command} {in_its_own_folder}", confined=False) == "done\n" * len(CHANGES) + "real\n"
        assert d.shadow.place(project.root / "node_modules/left").is_symlink()  # so a checker waits for no copy
    assert stamps(project) == before


@pytest.mark.parametrize("confined", [True, False])
@in_a_loop
async def test_a_test_or_checker_that_must_write_in_a_package_gets_a_copy(project, kind, confined):
    before = stamps(project.write(PACKAGES))
    async with driving(project.root, kind) as d:
        assert await d.run("echo 2 | tee node_modules/left/index.js", confined=confined) == "2\n"
    assert stamps(project) == before


def test_the_model_is_told_to_run_such_a_command_again_and_nobody_is_asked(project):
    before, user = stamps(project.write(PACKAGES)), Listener("No")
    project.cli("trust")
    project.act(*[bash("touch node_modules/left/made")] * 2, frontend=user, mode="default", shadow="copy")
    assert "run it again.]" in project.model.results[0] and project.model.results[1] == "[Exit status 0.]"
    assert user.questions == [] and stamps(project) == before


@in_a_loop
async def test_it_keeps_the_users_other_files_and_its_own_environment(project):
    env = {"PATH": os.environ["PATH"], "LD_BIND_NOW": "1", "LANG": "C"}
    async with driving(project.write(PACKAGES).root, "copy") as d:
        beside = project.root.parent / "beside"
        assert await d.run(f"echo 1 > {shlex.quote(str(beside))}; kill -TERM $$", confined=False) == ""
        assert (beside.read_text(), d.done.status) == ("1\n", -15)
        names = {line.partition("=")[0] for line in (await d.run("env", confined=False, env=env)).splitlines()}
        assert {name for name in names if "LD_" in name or name.startswith("LC_")} == {"LD_BIND_NOW"}


@in_a_loop
async def test_where_nothing_can_be_read_only_dependencies_are_copied(project, unguarded):
    before = stamps(project.write(PACKAGES))
    async with driving(project.root, "copy") as d:
        assert await d.run("echo 2 | tee node_modules/left/index.js", confined=False) == "2\n"
    assert stamps(project) == before


@in_a_loop
async def test_where_they_are_also_too_large_nothing_runs(project, unguarded, monkeypatch):
    monkeypatch.setattr(dependencies, "LARGEST", dependencies.Size(1 << 30, 1))
    before = stamps(project.write(PACKAGES))
    async with driving(project.root, "copy") as d:
        with pytest.raises(Refusal, match="node_modules cannot be made read-only on this system, nor copied"):
            await d.run("echo 2 > node_modules/left/index.js", confined=False)
        assert not d.shadow.in_use
    assert stamps(project) == before


def test_a_permitted_command_is_told_why_it_could_not_write(project, monkeypatch):
    monkeypatch.setattr(dependencies, "LARGE", dependencies.Size(1 << 30, 1))
    before = stamps(project.write({**PACKAGES, "t.py": f"open({str(project.root / 'made')!r}, 'w')"}))
    turns = bash("echo 2 > node_modules/left/index.js"), bash(f"{sys.executable} t.py")
    project.act(*turns, frontend=Listener("No"), mode="default", shadow="copy", allow=["Bash"])
    assert all("very large dependencies are read-only" in result for result in project.model.results)
    assert stamps(project) == before
