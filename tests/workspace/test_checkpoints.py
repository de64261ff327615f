"""What commands do to the real files is part of their task's change."""

import asyncio
import os
import signal
import subprocess
import time
from pathlib import Path
from random import Random

import pytest

from lsp_agent.workspace.checkpoints import snapshots
from lsp_agent.workspace.checkpoints.checkpoints import Checkpoints
from lsp_agent.workspace.checkpoints.possible_saves import possible_saves
from lsp_agent.workspace.diffs import git_patch
from lsp_agent.workspace.disk.entries import read_entry
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace
from tests.support.model import bash, call, edit
from tests.support.project import eventually
from tests.support.texts import numbered_lines

ROWS = numbered_lines()


class Task:
    """Edits and runs commands on the real files, as a task under `--apply` does."""

    def __init__(self, project):
        self.root, self.workspace = project.root, Workspace(project.root)
        self.review, self.checkpoints = Review(self.workspace), Checkpoints(self.workspace)

    @property
    def proposal(self):
        return self.review.proposals.find("p") or Proposal("p", "Task", {})

    def run(self, command, *, is_slow=False):
        async def main():
            checkpoint = await self.checkpoints.take()
            subprocess.run(command, shell=True, cwd=self.root, capture_output=True)
            step = await self.checkpoints.changes_since(checkpoint)
            saves = possible_saves(step, started=0, outputs=()) if is_slow else ()
            await self.review.record(self.proposal, step, saves)

        asyncio.run(main())
        return self

    def edit(self, name, text, *, apply=True):
        stage = Stage(self.workspace, self.proposal.view(self.workspace).draft)
        stage.write(self.root / name, text)
        self.review.proposals.save(self.proposal.with_draft(stage.draft))
        if apply and stage.draft:
            asyncio.run(self.review.accept_claimed(self.proposal, more_to_come=True))
        return self

    def changed(self):
        return [self.workspace.name(path) for path in self.proposal.whole(self.workspace).files()]

    def undo(self):
        return asyncio.run(self.review.undo())

    def accept_the_rest(self):
        (rest,) = (each for each in self.review.proposals.pending() if each.title.startswith("Undo the rest"))
        asyncio.run(self.review.accept(rest.id))

    def reject(self):
        return asyncio.run(self.review.reject("p"))


def state(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {path.relative_to(root): "folder" if path.is_dir() else read_entry(path) for path in paths}


def commit(project):
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "Start")


@pytest.fixture(params=["no git", "copies", "git's blobs"])
def start(request, project, monkeypatch):
    """Makes a task in each kind of project."""

    def task():
        if request.param != "no git":
            commit(project)
        if request.param == "git's blobs":
            monkeypatch.setattr(snapshots, "_FEW_FILES", 0)
        return Task(project)

    return task


def test_undo_takes_back_files_that_the_agent_never_edited(project, start):
    project.write({"a": ROWS, "gone": "g\r\n", "bin": b"\0\1", "run": "x\n", "d/moved": "m\n", "dirty": "1\n"})
    task = start()
    project.write({"dirty": "2\n", "untracked": "u\n"})
    before = state(project.root)
    task.run("sed -i s/05/five/ a; rm gone untracked; echo 3 >dirty; echo >>bin; chmod +x run; mv d e; ln -s a link")
    assert task.changed() == ["a", "bin", "d/moved", "dirty", "e/moved", "gone", "link", "run", "untracked"]
    assert str(task.undo()).startswith('Reversed "Task". Took back its changes to a, bin, d/moved,')
    assert state(project.root) == before


COMMANDS = [
    *("echo $$ >> {a}", "sed -i 1d {a}", "rm {a}", "mv {a} {b}", "cp {a} {b}", "chmod +x {a}", "chmod 600 {a}"),
    *("printf '\\0\\1' > {a}", "ln -sf nowhere {a}", "printf '\\357\\273\\277x\\n' > {a}", ": > {a}"),
]


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_edits_and_commands_is_one_patch_and_one_undo(project, seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    random, task = Random(seed), Task(project.write({"a": ROWS, "b": "b\n"}))
    before = state(project.root)
    for step in range(8):
        a, b = random.sample("abc", 2)
        entry = read_entry(project.root / a)
        if random.random() < 0.3 and (entry is None or entry.decoded):
            task.edit(a, f"edit {step}\n{entry.decoded[0] if entry else ''}")
        else:
            task.run(random.choice(COMMANDS).format(a=a, b=b))
    after = state(project.root)
    (project.home / "patch").write_bytes(git_patch(task.workspace, task.proposal.whole(task.workspace).files()))
    if after != before:
        assert not task.undo().left
    assert state(project.root) == before
    project.git("apply", "--allow-empty", str(project.home / "patch"))

    def as_git_sees(entries):
        return {name: (entry.data, entry.is_link, (entry.mode or 0) & 0o100) for name, entry in entries.items()}

    assert as_git_sees(state(project.root)) == as_git_sees(after)


def test_what_the_user_saves_between_commands_stays(project, start):
    project.write({"a": ROWS, "mine": "1\n"})
    task = start().run("sed -i s/05/five/ a")
    project.write({"a": project.read("a").replace("row 20", "typed"), "mine": "2\n"})
    task.run("sed -i s/35/late/ a").undo()
    assert project.tree() == {"a": ROWS.replace("row 20", "typed").encode(), "mine": b"2\n"}


IGNORED = {".gitignore": ".env\n*.db*\ndata/\nbuild/\n*.log\n", ".env": "A=1\n", "data/app.db": b"\0\1", "a": "a\n"}


@pytest.mark.parametrize("back", ["undo", "reject"])
def test_ignored_files_are_taken_back_and_restored_but_are_no_part_of_the_diff(project, start, back):
    before = project.write(IGNORED).tree()
    task = start().run("echo A=2 > .env; echo x >> data/app.db; touch new").run("rm -r data; echo B=3 >> .env")
    after = project.tree()
    assert task.edit("a", "A\n", apply=False).changed() == ["a", "new"]
    result = getattr(task, back)()
    assert (result.files, result.left, project.tree()) == ((".env", "data/app.db", "new"), {}, before)
    asyncio.run(task.review.accept(asyncio.run(task.review.restore()).id))
    assert project.tree() | {"a": b"a\n"} == after


def test_a_task_that_changes_only_an_ignored_file_shows_nothing_of_it_and_can_be_undone(project):
    before = project.write({**IGNORED, "s.sh": "echo HERON=1 > .env"}).tree()
    done = project.run(bash("sh s.sh"), flags=["--mode", "bypass"])
    assert project.read(".env") == "HERON=1\n" and done.result["proposal"] is None and "HERON" not in done.stdout
    assert "Took back its changes to .env." in project.cli("undo").stdout and project.tree() == before


def test_a_rewind_takes_back_ignored_files(project):
    before = project.write(IGNORED).tree()
    task = Task(project).run("rm .env a")
    assert asyncio.run(task.review.rewind("p", 0, None)).files == (".env", "a") and project.tree() == before


@pytest.mark.parametrize("later", [{"data/app.db": b"\0\3"}, {"data/app.db-wal": b"\0"}])
def test_an_ignored_file_that_is_in_use_stays_and_its_earlier_content_is_saved(project, later):
    task = Task(project.write(IGNORED)).run("echo x >> data/app.db; rm a")
    database = project.write(later).tree()["data/app.db"]
    result = task.undo()
    assert result.files == ("a",) and project.tree()["data/app.db"] == database
    assert Path(result.left["data/app.db"].rpartition(" is in ")[2]).read_bytes() == b"\0\1"


def test_build_output_and_caches_are_left_and_lost_output_is_named(project, start):
    project.write({**IGNORED, "build/out": "1", "run.log": "1"})
    task = start().run("rm -r build; mkdir __pycache__; touch __pycache__/a.pyc new new.db; echo 2 > run.log")
    assert task.changed() == ["new"]
    assert list(task.undo().left) == ["build", "run.log"] and (project.root / "new.db").exists()


def test_a_change_of_ignore_rules_neither_makes_nor_removes_files(project, start):
    project.write({".gitignore": ".env\nprivate/\n", ".env": "A=1\n", "private/notes": "n\n", "a": "a\n"})
    before = state(project.root)
    task = start().run("echo a > .gitignore")
    assert task.changed() == [".gitignore"]
    task.undo()
    assert state(project.root) == before


def test_a_tracked_file_counts_though_it_is_ignored(project):
    commit(project.write({"build/kept": "1\n"}))
    assert Task(project.write({".gitignore": "build/\n"})).run("echo 2 > build/kept").changed() == ["build/kept"]


def test_files_that_git_converts_come_back_to_the_byte(project, monkeypatch):
    monkeypatch.setattr(snapshots, "_FEW_FILES", 0)
    commit(project.write({".gitattributes": "crlf text eol=crlf\nid ident\n", "crlf": "a\r\n", "id": "$Id: x $\n"}))
    project.write({"hidden": "1\n"}).git("add", "hidden")
    project.git("update-index", "--assume-unchanged", "hidden")
    before = state(project.write({"hidden": "2\n"}).root)
    Task(project).run("rm crlf id hidden").undo()
    assert state(project.root) == before


def test_a_file_too_large_to_copy_is_named(project, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_COPY", 10)
    result = Task(project.write({"large": "x" * 11, "small": "s\n"})).run("rm large small").undo()
    assert (result.files, list(result.left), project.tree()) == (("small",), ["large"], {"small": b"s\n"})
    assert 'Reversed part of "Task"' in str(result)


def test_a_file_that_became_a_folder_is_named_and_the_rest_is_undone(project):
    result = Task(project.write({"f": "f\n", "g": "g\n"})).run("rm f g; mkdir f").undo()
    assert (result.files, list(result.left)) == (("g",), ["f"])


def test_what_an_undo_removes_can_be_restored(project):
    (project.home / "only-copy").write_text("precious\n")
    task = Task(project).run(f"mv '{project.home}/only-copy' .")
    task.undo()
    asyncio.run(task.review.accept(asyncio.run(task.review.restore()).id))
    assert project.tree() == {"only-copy": b"precious\n"}


def test_rejecting_a_task_takes_back_what_it_applied_and_restoring_offers_all_of_it(project):
    before = state(project.write({"a": "a\n", "b": "b\n"}).root)
    task = Task(project).edit("a", "first try\n").run("mkdir d; touch d/made; rm b").edit("a", "A\n", apply=False)
    assert task.reject().files == ("a", "b", "d/made")
    assert state(project.root) == before
    assert not task.review.last_applied()
    asyncio.run(task.review.restore("p"))
    asyncio.run(task.review.accept("p"))
    assert project.tree() == {"a": b"A\n", "d/made": b""}


def test_a_reject_names_what_the_user_has_changed_since(project):
    task = Task(project.write({"a": "a\n", "b": "b\n"})).run("echo A > a; echo B > b").edit("c", "c\n", apply=False)
    project.write({"a": "mine\n"})
    assert (
        task.reject().details
        == "Took back its changes to b. Did not take back a: you have changed the same lines since."
    )
    assert project.tree() == {"a": b"mine\n", "b": b"b\n"}


def test_rejecting_the_rest_leaves_what_the_user_accepted(project):
    task = Task(project).run("touch made").edit("a", "a\n", apply=False).edit("b", "b\n", apply=False)
    asyncio.run(task.review.accept("p", [task.proposal.files[str(project.root / "a")].hunks[0].id]))
    assert list(task.reject().left) == ["a", "made"]
    task.undo()
    assert project.tree() == {}


WAITS = "echo command > a; touch ../started; while [ ! -e ../go ]; do sleep 0.05; done"


def test_what_the_user_saves_in_the_editor_while_a_command_runs_is_not_the_commands(project, editor):
    project.write({"a": "a\n", "mine": "1\n"})
    (project.home / "agent").mkdir()
    (project.home / "agent/config.toml").write_text('mode = "bypass"\n')
    client = editor().open("a").open("mine")
    project.model.script[:] = [bash(WAITS), call("Read", file_path="a")]
    client.command("run", prompt="Go.")
    eventually((project.root.parent / "started").exists)
    client.type("mine", "1", "2")
    client.command("preview")  # its reply shows that the typing has arrived
    project.write({"mine": "2\n", "../go": ""})
    eventually(lambda: len(project.model.results) == 2)
    assert "command" in project.model.results[1]  # though this editor has not reloaded it
    assert client.command("undo")["ok"]
    assert project.tree() == {"a": b"a\n", "mine": b"2\n"}


def test_an_interrupted_command_can_be_undone(project):
    project.write({"a": "a\n", "b": "b\n"}).model.script[:] = [edit("b", "b", "B"), bash(WAITS)]
    process = project.start("run", "--mode", "bypass", "Go.", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually((project.root.parent / "started").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert "its changes to a, b." in project.cli("undo").stdout
    assert project.tree() == {"a": b"a\n", "b": b"b\n"}


def saving_meanwhile(project, command, saved, *flags):
    """Runs a task whose command outlasts the user's saves in an editor that has no lsp-agent."""
    waits = "touch ../started; while [ ! -e ../go ]; do sleep 0.05; done; "
    project.model.script[:] = [edit("edited", "old", "new"), call("Bash", command=waits + command, outside=True)]
    process = project.start("run", *flags, "Go.", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually((project.root.parent / "started").exists)
    time.sleep(2.1)
    project.write(saved | {"../go": ""})
    process.wait(60)


@pytest.mark.parametrize(("then", "left"), [("accept", b"1\n"), ("reject", b"2\n")])
def test_an_undo_leaves_what_another_editor_saved_while_a_command_ran(project, then, left):
    before = project.write({"edited": "old\n", "mine": "1\n"}).tree()
    saving_meanwhile(project, "date > out", {"mine": "2\n"}, "--mode", "bypass")
    assert "Did not take back mine: you may have saved that yourself" in project.cli("undo").stdout
    assert "nothing to undo" in project.cli("undo").stderr
    assert project.tree() == before | {"mine": b"2\n"}
    project.cli(then)
    assert project.tree() == before | {"mine": left}


@pytest.mark.parametrize("back", ["undo", "reject", "rewind"])
@pytest.mark.parametrize("name", ["mine", "new", ".env", "a"])
@pytest.mark.parametrize("also", [False, True])
def test_a_possible_save_stays_however_the_task_is_taken_back(project, back, name, also):
    task = Task(project.write({"a": "a\n" + ROWS, "mine": "1\n", ".env": "1\n", ".gitignore": ".env\n"}))
    before = project.tree()
    if also:
        task.edit("a", "A\n" + ROWS)
    task.run(f"echo 2 >> {name}", is_slow=True).edit("pending", "p\n", apply=False)
    assert (name in task.changed()) == (name != ".env")
    result = asyncio.run(task.review.rewind("p", 0, None)) if back == "rewind" else getattr(task, back)()
    assert "you may have saved that yourself" in result.left[name]
    assert project.tree() == before | {name: before.get(name, b"") + b"2\n"}
    task.accept_the_rest()
    assert project.tree() == before


@pytest.mark.parametrize("back", ["undo", "reject"])
def test_a_possible_save_of_the_tasks_own_lines_is_offered_with_them(project, back):
    task = Task(project.write({"a": "a\n", "b": "b\n"})).edit("a", "A\n").edit("b", "B\n")
    task.run("echo mine > a", is_slow=True).edit("pending", "p\n", apply=False)
    assert list(getattr(task, back)().left) == ["a"]
    assert project.tree() == {"a": b"mine\n", "b": b"b\n"}
    task.accept_the_rest()
    assert project.tree() == {"a": b"a\n", "b": b"b\n"}


@pytest.mark.parametrize("back", ["undo", "reject"])
def test_a_possible_save_stays_after_a_rename(project, back):
    task = Task(project.write({"mine": "1\n"})).run("echo 2 > mine", is_slow=True).edit("p", "p\n", apply=False)
    (project.root / "mine").rename(project.root / "ours")
    asyncio.run(task.review.follow_rename(project.root / "mine", project.root / "ours"))
    assert list(getattr(task, back)().left) == ["ours"]
    assert project.tree() == {"ours": b"2\n"}


def test_an_accept_after_a_restore_takes_the_restored_change(project):
    task = Task(project.write({"a": "a\n", "mine": "1\n"})).edit("a", "A\n").run("echo 2 > mine", is_slow=True)
    task.undo()
    asyncio.run(task.review.restore())
    asyncio.run(task.review.accept(None))
    assert project.tree() == {"a": b"A\n", "mine": b"2\n"}


INSTALL = 'echo \'{"packages": {"left-pad": "1.3.0"}}\' > package-lock.json; echo \'{"%s": {%s}}\' > package.json'


@pytest.mark.parametrize(
    ("command", "left"),
    [
        (INSTALL % ("dependencies", '"left-pad": "^1.3.0"'), []),
        (INSTALL % ("scripts", '"lint": "eslint"'), ["package.json"]),
        ("rm a.py; mv a.js b.js", []),
        ("echo 'f( \"a\" );' > a.js", []),
        (r"printf 'if x:\n  a()\nb()\n' > a.py", []),
        (r"printf 'if x:\n    a()\n    b()\n' > a.py", ["a.py"]),
    ],
)
def test_what_a_slow_command_plainly_did_is_undone_at_once(project, command, left):
    project.write({"package.json": "{}", "a.js": "f('a')\n", "a.py": "if x:\n    a()\nb()\n"})
    assert list(Task(project).run(command, is_slow=True).undo().left) == left


def test_the_tasks_own_steps_during_a_background_command_are_not_taken_for_saves(project):
    before = project.write({"a": "a\n", "b": "b\n"}).tree()
    server = call("Bash", command="sleep 60", run_in_background=True)
    project.model.script[:] = [server, bash("sleep 2.1; true > c"), edit("a", "a", "A"), bash("sed -i s/b/B/ b")]
    project.cli("run", "--mode", "bypass", "Go.")
    assert project.tree() == {"a": b"A\n", "b": b"B\n", "c": b""}
    project.cli("undo")
    assert project.tree() == before
