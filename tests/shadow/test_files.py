"""What a command finds in a shadow, and what is found there after it."""

import errno
import os
import shlex
import subprocess
import sys

import pytest

from lsp_agent.process import children
from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.copy import filling
from lsp_agent.shadow.errors import NoShadow
from tests.shadow.driver import commit, driving, in_a_loop, sh


def save_by_rename(path, text):
    path.with_name("saving").write_text(text)
    path.with_name("saving").replace(path)


@in_a_loop
async def test_a_command_sees_draft_over_buffer_over_disk(project, kind):
    project.write({"a": "disk\n", "b": "disk\n", "c": "disk\n", "pkg/gone": "x\n"})
    before = project.tree()
    async with driving(project.root, kind) as d:
        d.view.workspace.buffers[project.root / "b"] = "buffer\n"
        await d.write("a", "draft\n")
        await d.write("new/n", "new\n")
        await d.write("pkg/gone", None)
        assert (await d.sh("cat a b c new/n; ls")).split() == ["draft", "buffer", "disk", "new", "a", "b", "c", "new"]
        assert d.changed() == {}
        d.view.draft = {}
        d.view.workspace.buffers.clear()
        assert (await d.sh("cat a b pkg/gone; ls")).split() == ["disk", "disk", "x", "a", "b", "c", "pkg"]
    assert project.tree() == before


@pytest.mark.parametrize("confined", [True, False])
@in_a_loop
async def test_each_kind_of_change_is_found_and_the_files_stay(project, kind, confined):
    project.write({"edit": "1\n", "same": "1\n", "tool": "1\n", "d/e/f": "1\n", "again/x": "1\n", "again/y": "1\n"})
    before = project.tree()
    async with driving(project.root, kind) as d:
        script = r"""echo 2 >> edit; touch same; chmod +x tool; rm -r d again; mkdir again; echo 1 > again/x
            printf '\0\1' > blob; ln -s edit link; mkfifo pipe"""
        assert await d.sh(script, confined=confined) == ""
        wanted = {"edit": b"1\n2\n", "tool": b"1\n", "d/e/f": None, "again/y": None, "blob": b"\0\1", "link": b"edit"}
        assert d.changed() == wanted
        assert await d.sh("test -x tool && test ! -e d && cat link; ls again") == "1\n2\nx\n"
        assert d.changed() == {}
    assert project.tree() == before


@in_a_loop
async def test_what_is_not_taken_is_undone(project, kind):
    project.write({"a": "1\n", "d/b": "1\n", "f": "1\n"})
    async with driving(project.root, kind) as d:
        await d.run("echo 2 > a; rm -r d f; echo 2 > d; mkdir f; echo 2 > f/g; echo 2 > new")
        assert (await d.run("cat a d/b f; ls")).split() == ["1", "1", "1", "a", "d", "f"]


@in_a_loop
async def test_later_saves_are_seen(project, kind):
    project.write({"a": "1\n", "b": "1\n", "d/c": "1\n", **{f"many/{n}/f": "" for n in range(60)}})
    async with driving(project.root, kind) as d:
        await d.write("a", "draft\n")
        await d.run("cat a b; rm -r d; mkdir d")
        d.view.draft = {}
        for number in "234":
            project.write({"a": f"{number}\n", f"d/{number}/new": f"{number}\n", "many/59/f": f"{number}\n"})
            save_by_rename(project.root / "b", f"{number}\n")
            assert (await d.run(f"cat a b d/{number}/new many/59/f")).split() == [number] * 4
        (project.root / "a").unlink()
        assert await d.run("ls") == "b\nd\nmany\n"


@in_a_loop
async def test_a_running_program_sees_later_edits_and_saves(project, kind):
    project.write({"a": "1\n", "b": "1\n"})
    async with driving(project.root, kind) as d, d.shadow.showing(d.view, confined=True):
        child = await d.start("while echo $(cat a b c 2>/dev/null); read -r; do :; done")
        assert await child.stdout.readline() == b"1 1\n"
        await d.write("a", "draft\n")
        save_by_rename(project.root / "b", "saved\n")
        project.write({"c": "new\n"})
        assert await d.sh("cat a b c") == "draft\nsaved\nnew\n"
        child.stdin.write(b"\n")
        assert await child.stdout.readline() == b"draft saved new\n"
        await children.end(child)


@in_a_loop
async def test_a_save_during_a_command_is_not_overwritten(project, kind):
    project.write({"closed": "1\n", "open": "1\n\n\n\n\n\n\n\n\nend\n"})
    async with driving(project.root, kind) as d:
        d.view.workspace.buffers[project.root / "open"] = project.read("open")
        async with d.shadow.showing(d.view, confined=True):
            child = await d.start("sed -i s/1/2/ closed open; echo done")
            await child.stdout.readline()
            project.write({"closed": "mine\n", "open": project.read("open").replace("end", "mine")})
            d.view.workspace.buffers[project.root / "open"] = project.read("open")
            await children.end(child)
            await d.bring_back()
        assert list(d.changes.dropped) == [project.root / "closed"]
        assert (await d.sh("cat closed open")).split() == ["mine", "2", "mine"]


@in_a_loop
async def test_ignored_files_last_and_do_not_come_back(project, kind):
    project.write({".gitignore": "build/\n*.log\nlocal.ini\n", "local.ini": "1\n", "kept.log": "1\n"})
    commit(project)
    sh(project, "git add -f kept.log")
    async with driving(project.root, kind) as d:
        await d.write("sub/.gitignore", "out\n")
        await d.sh(
            "mkdir build __pycache__ sub/out; echo 2 | tee build/a __pycache__/b sub/out/c x.log *.log local.ini"
        )
        assert d.changed() == {"kept.log": b"2\n"}
        assert sorted(d.changes.ignored) == [project.root / "local.ini", project.root / "x.log"]
        assert (await d.sh("cat build/a __pycache__/b sub/out/c x.log")).split() == ["2"] * 4


@pytest.mark.parametrize("place", ["repository", "subfolder", "worktree"])
@in_a_loop
async def test_git_sees_the_draft_and_its_changes_are_dropped(project, kind, place):
    project.write({"a": "1\n", "sub/a": "1\n"})
    commit(project)
    sh(project, "git worktree add -q ../other")
    root = {"repository": project.root, "subfolder": project.root / "sub", "worktree": project.root.parent / "other"}
    state = sh(project, "git log --all --oneline; git status --short")
    async with driving(root[place], kind) as d:
        await d.write("a", "2\n")
        assert await d.sh("git status --short") == " M a\n"
        assert not d.changes.git
        assert await d.sh("git -c user.name=t -c user.email=t@example.invalid commit -qam x", confined=False) == ""
        assert d.changes.git and d.changed() == {}
        assert await d.sh("git status --short; git rev-list --count HEAD") == " M a\n1\n"
        assert sh(project, "git log --all --oneline; git status --short") == state
        sh(project, f"cd {shlex.quote(str(d.root))}; git -c user.name=t -c user.email=t@x commit -q --allow-empty -m y")
        assert await d.sh("git rev-list --count HEAD") == "2\n"


@in_a_loop
async def test_an_edit_of_equal_length_is_seen_at_once(project, kind):
    project.write({"m.py": "X = 0\n", "Makefile": "out: m.py\n\t@cp m.py out\n", ".gitignore": "out\n"})
    async with driving(project.root, kind) as d:
        for value in "01210":
            await d.write("m.py", f"X = {value}\n")
            output = await d.run(f"make -s 2>/dev/null; cat out; {sys.executable} -c 'import m; print(m.X)'")
            assert output == f"X = {value}\n{value}\n"


@in_a_loop
async def test_paths_are_the_real_ones_both_ways(project, kind):
    project.write({"a": "disk\n"})
    os.symlink(project.root / "a", project.root / "absolute")
    async with driving(project.root, kind) as d:
        await d.write("a", "draft\n")
        escaped = "".join(each if each.isalnum() or each == "/" else f"\\{each}" for each in str(project.root))
        script = f"cat '{project.root}/a' {escaped}/a absolute; pwd; pwd > where"
        script += f"; grep -f{escaped}/a a"
        assert await d.sh(script, confined=False) == f"draft\ndraft\ndraft\n{project.root}\ndraft\n"
        assert d.changed() == {"where": f"{project.root}\n".encode()}


@in_a_loop
async def test_we_follow_no_link_that_a_command_left(project, kind):
    project.write({"d/a": "1\n"})
    (outside := project.root.parent / "outside").mkdir()
    (outside / "a").write_text("private\n")
    async with driving(project.root, kind) as d:
        async with d.shadow.showing(d.view, confined=True):
            child = await d.start(f"rm -r d; ln -s {outside} d")
            await child.wait()
            await children.end(child)
            assert b"private" not in repr(await d.shadow.collect()).encode()
        await d.write("d/a", "draft\n")
        assert await d.run("cat d/a") == "draft\n"
    assert (outside / "a").read_text() == "private\n"


@in_a_loop
async def test_a_timeout_keeps_the_output_so_far(project, kind):
    async with driving(project.root, kind) as d:
        assert await d.run("cat; sleep 60", timeout=1, input=b"so far\n") == "so far\n"
        assert d.done.status is None


@in_a_loop
async def test_too_many_changes_leave_the_draft_as_it_was(project, kind, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CHANGED_FILES", 20)
    async with driving(project.root, kind) as d:
        await d.write("a", "draft\n")
        await d.sh("echo lost > a; touch $(seq 50)")
        assert "over 20 files" in d.changes.too_many
        assert await d.sh("ls; cat a") == "a\ndraft\n"


@in_a_loop
async def test_a_command_that_fills_the_shadow_is_stopped(project, kind, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FILES", 200)
    project.write({".gitignore": "out\n"})
    async with driving(project.root, kind) as d:
        with pytest.raises(Exception, match="grew past 200 files"):
            await d.run("mkdir out; cd out; touch $(seq 3000); sleep 60", timeout=30)
        assert await d.run("ls") == ""


@pytest.fixture
def helpers(monkeypatch):
    """Has three helper processes share even a small tree."""
    monkeypatch.setattr(filling, "_WORTH_A_HELPER", 1)
    monkeypatch.setattr(filling, "_HEAD_START", 1)
    monkeypatch.setattr(filling, "usable_cores", lambda: 4)


@in_a_loop
async def test_a_copy_that_helper_processes_share_is_whole(project, helpers):
    project.write({f"d{n}/e/f/{n}.txt": f"{n}\n" for n in range(20)} | {".gitignore": "*.local\n"})
    project.write({"d0/e/f/big": "x" * 2 * limits.SMALL_FILE, "d1/e/f/a.local": f"{project.root}/d1\n"})
    (project.root / "d2/e/f/link").symlink_to("2.txt")
    (project.root / "d3/e/f/3.txt").chmod(0o777)
    (project.root / "d4/e/f/empty").mkdir()
    commit(project)
    listing = r"find d* \( -type f -printf '%p %m %s %T@\n' -o -printf '%p %y\n' \) | grep -v local | sort"
    async with driving(project.root, "copy") as d:
        assert await d.sh(listing) == subprocess.check_output(listing, shell=True, cwd=project.root, text=True)
        assert await d.sh('git status -s; test "$(cat d1/e/f/a.local)" = "$PWD/d1" && echo 0 >> d19/e/f/19.txt') == ""
        assert d.changed() == {"d19/e/f/19.txt": b"19\n0\n"}


@in_a_loop
async def test_a_helper_that_fills_the_disk_gives_no_shadow(project, helpers, monkeypatch, tmp_path):
    (tmp_path / "helper.py").write_text(f"raise SystemExit({errno.ENOSPC})")
    monkeypatch.setattr(filling.small_files, "__file__", str(tmp_path / "helper.py"))
    project.write({f"d{n}/f": "" for n in range(8)})
    with pytest.raises(NoShadow, match="No space left"):
        async with driving(project.root, "copy"):
            pass


@pytest.mark.parametrize("target", ["notes.local", "archive/notes", "docs/archive/old/notes"])
@in_a_loop
async def test_a_file_that_is_moved_among_the_ignored_ones_is_not_lost(project, kind, target):
    project.write({".gitignore": "archive/\n*.local\n", "notes": "only copy\n", "docs/archive/old/a": "same size\n"})
    async with driving(project.root, kind) as d:
        await d.sh(f"mkdir archive; echo other one > archive/built; mv notes {target}")
        assert d.changed() == {"notes": None, target: b"only copy\n"}
        assert await d.sh(f"cat {target} archive/built") == "only copy\nother one\n"
        assert d.changed() == {}


LISTING = r"find . -mindepth 1 -not -path './filler*' -printf '%p %y %l\n' | sort; cat d/x 2>/dev/null; true"


@pytest.mark.parametrize("filler", [0, 600])  # a larger tree is watched, and a smaller one listed
@pytest.mark.parametrize(
    "steps",
    [
        ["rm -r d; ln -s other d", "rm d; mkdir -p d/sub/empty; cp other/x d"],
        ["mv d moved; ln -s moved d", "rm d; mv moved d"],
        ["rm -r d; echo file > d", "rm d; ln -s other d"],
        ["mkdir -p e/f/g", "rm -r e", "rm d/x d/sub/y"],
    ],
)
@in_a_loop
async def test_the_shadow_follows_folders_that_the_user_replaces(project, kind, steps, filler):
    project.write({"d/x": "d\n", "d/sub/y": "d\n", "other/x": "other\n", "other/sub/y": "other\n"})
    project.write({f"filler/{n}": "" for n in range(filler)})
    async with driving(project.root, kind) as d:
        await d.sh("true")
        for step in steps:
            sh(project, step)
            assert await d.sh(LISTING) == subprocess.check_output(LISTING, shell=True, cwd=project.root, text=True)
            assert d.changed() == {}


@pytest.mark.parametrize("replacement", ["ln -s other d", "echo file > d"])
@in_a_loop
async def test_what_the_user_puts_in_place_of_a_drafted_files_folder_is_not_deleted(project, kind, replacement):
    project.write({"d/x": "d\n", "other/x": "other\n"})
    async with driving(project.root, kind) as d:
        await d.write("d/new", "draft\n")
        await d.sh("true")
        sh(project, f"rm -r d; {replacement}")
        for _ in range(2):
            assert await d.sh("cat d/new") == "draft\n"
            assert d.changed() == {}
        d.view.draft = {}
        assert await d.sh(LISTING) == subprocess.check_output(LISTING, shell=True, cwd=project.root, text=True)
        assert d.changed() == {}


@in_a_loop
async def test_a_command_replaces_a_link_with_a_copy_of_its_folder(project, kind):
    sh(project.write({"other/x": "other\n"}), "ln -s other d")
    async with driving(project.root, kind) as d:
        await d.sh("rm d; cp -r other d")
        assert d.changed() == {"d": None, "d/x": b"other\n"}
