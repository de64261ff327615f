"""Everyday commands and layouts in which a shadow could leak, or run the old code."""

import shlex
import sys

import pytest

from tests.shadow.driver import commit, driving, in_a_loop, sh
from tests.support.model import bash, edit, outside
from tests.support.project import Listener


def act(project, kind, *turns, permitted):
    """Runs a task that asks nothing, confined or by a rule. Returns the proposal's files."""
    project.cli("trust")
    user, rules = Listener("No"), ["Bash"] if permitted else []
    result = project.act(*turns, frontend=user, mode="default", shadow=kind, allow=rules)
    assert user.questions == []
    return [hunk.path for hunk in result.proposal.hunks] if result.proposal else []


def test_a_permitted_command_changes_no_real_dependency(project, kind):
    files = ("node_modules/.prisma/client.js", "vendor/library/a.php", ".venv/lib/python3/site-packages/six.py")
    project.write({".gitignore": "vendor/\n", ".venv/pyvenv.cfg": "", "a": "1\n"} | dict.fromkeys(files, "real\n"))
    before = project.tree()
    turns = edit("a", "1", "2"), bash("cat a"), bash(f"echo new | tee -a {' '.join(files)}")
    assert act(project, kind, *turns, bash(f"cat {' '.join(files)}"), permitted=True) == ["a"]
    assert project.model.results[-1].startswith("real\nnew\n" * 3)
    assert project.tree() == before


def test_an_ignored_vendor_folder_stays_ignored_and_usable(project, kind):
    commit(project.write({".gitignore": "vendor/\ndeps/\n", "vendor/library/a": "library\n", "deps/a.d": "1\n"}))
    before = project.tree()
    turns = bash("echo 2 > deps/a.d"), bash("git status --short; cat vendor/library/a deps/a.d")
    assert act(project, kind, *turns, permitted=False) == []
    assert project.model.results == ["[Exit status 0.]", "library\n2\n[Exit status 0.]"]
    assert project.tree() == before


@pytest.mark.parametrize("permitted", [False, True])
def test_an_editable_install_in_an_environment_elsewhere_runs_the_draft(project, kind, permitted, monkeypatch):
    project.write({"src/shop.py": "print('old')\n", "Makefile": "test:\n\t@PYTHONPATH=tests python -m shop\n"})
    environment = project.root.parent / "environments" / "shop"
    sh(project, f"{sys.executable} -m venv --without-pip {environment}")
    (next(environment.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{project.root}/src\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    before = project.tree()
    turns = edit("src/shop.py", "old", "draft"), bash("python -m shop"), bash("make test")
    act(project, kind, *turns, permitted=permitted)
    assert project.model.results[1:] == ["draft\n[Exit status 0.]"] * 2
    assert project.tree() == before


@pytest.mark.parametrize("linked", ["project", "parent"])
def test_a_path_through_a_symlink_leads_to_the_shadow(project, kind, linked):
    before = project.write({"a": "old\n"}).tree()
    link = project.home / "code"
    link.symlink_to(project.root if linked == "project" else project.root.parent)
    folder = shlex.quote(str(link if linked == "project" else link / project.root.name))
    turns = edit("a", "old", "draft"), bash(f"cd {folder} && cat a && cp a b")
    assert act(project, kind, *turns, permitted=True) == ["a", "b"]
    assert project.model.results[1].startswith("draft\n") and project.tree() == before


def test_a_file_above_the_workspace_is_read_and_a_write_there_is_not_lost_in_silence(project, kind):
    project.write({"../notes": "notes\n", "../.settings": "settings\n", "a": "1\n"})
    turns = bash("cat ../notes ../.settings; echo more >> ../notes"), bash("cp a ../made"), bash("touch a")
    assert act(project, kind, *turns, permitted=True) == []
    assert project.model.results[0] == "notes\nsettings\n[Exit status 0.]"
    assert project.read("../notes") == "notes\nmore\n" and project.model.results[2] == "[Exit status 0.]"
    assert (project.root.parent / "made").exists() != ("made. Use an absolute path" in project.model.results[1])


def test_ignored_files_are_named_and_the_users_own_rules_count(project, kind):
    (project.home / ".config/git").mkdir(parents=True)
    (project.home / ".config/git/ignore").write_text("*.orig\n")
    project.write({".gitignore": "*.local\n", "a": "1\n"})
    assert act(project, kind, bash("cp a a.orig; cp a settings.local"), permitted=False) == []
    assert "in the shadow alone: a.orig, settings.local." in project.model.results[0]


def test_the_user_hears_of_an_ignored_file_that_stays_in_the_shadow(project, kind):
    done = project.write({".gitignore": "*.csv\n"}).run(bash("echo 1 > a.csv"), flags=["--trust", "--shadow", kind])
    assert "Ignored by git, so changed in the shadow alone: a.csv.\n" in done.stderr


@pytest.mark.parametrize(("command", "is_named"), [("rm build/deep/mine.txt", True), ("touch build/new.o", False)])
def test_undo_names_an_output_folder_that_has_lost_a_file(project, command, is_named):
    project.write({".gitignore": "build/\n", "a": "1\n", "build/deep/mine.txt": "mine\n"})
    project.run(outside(f"rm a; {command}"), flags=["--apply", "--allow", "Bash"])
    undone = project.cli("undo")
    assert project.read("a") == "1\n" and ("build" in undone.stdout + undone.stderr) == is_named


def test_a_folder_that_git_cannot_move_gets_a_remedy(project, kind):
    commit(project.write({"old/a": "1\n"}))
    moved = act(project, kind, bash("git mv old new"), permitted=False)
    if kind == "overlay":
        assert "Use `mv`" in project.model.results[0]
    else:
        assert moved == ["new/a", "old/a"]


def test_the_users_save_of_an_ignored_file_replaces_a_commands_version(project, kind):
    def save(_):
        project.write({"settings.local": "the user's\n"})
        return bash("cat settings.local")

    project.write({".gitignore": "*.local\n", "settings.local": "first\n"})
    act(project, kind, bash("echo second > settings.local"), save, permitted=False)
    assert project.model.results[1] == "the user's\n[Exit status 0.]"


@in_a_loop
async def test_quick_edits_of_equal_size_give_no_source_a_time_in_the_future(project, kind):
    async with driving(project.write({"a.c": "0\n"}).root, kind) as d:
        for number in (1, 2):
            await d.write("a.c", f"{number}\n")
            assert await d.sh("sleep 0.05; touch now; find a.c -newer now") == ""
