import pytest

from tests.support.model import call, patch

TWINS = "def f():\n    return 0\n\n\ndef g():\n    return 0\n"
UPDATE = "*** Update File: f.txt\n"
HEAD = "--- a/f.txt\n+++ b/f.txt\n"


def diff(text):
    return call("ApplyPatch", patch=text)


APPLIED = {
    "anchor": (TWINS, patch(UPDATE + "@@ def g():\n-    return 0\n+    return 1\n"), TWINS[:-2] + "1\n"),
    "end of file": (TWINS, patch(UPDATE + "-    return 0\n+    return 1\n*** End of File\n"), TWINS[:-2] + "1\n"),
    "only adds": (TWINS, patch(UPDATE + "@@ def f():\n+    go()\n"), TWINS.replace("f():\n", "f():\n    go()\n")),
    "appends": ("a", patch(UPDATE + "@@\n+b\n"), "a\nb"),
    "nested anchors": (
        "class A:\n def f():\n  x\nclass B:\n def f():\n  x\n",
        patch(UPDATE + "@@ class B:\n@@ def f():\n-  x\n+  y\n"),
        "class A:\n def f():\n  x\nclass B:\n def f():\n  y\n",
    ),
    "the anchor's own block wins over an exact match beyond it": (
        "def f():\n\treturn 0\ndef g():\n    return 0\n",
        patch(UPDATE + "@@ def f():\n-    return 0\n+    return 1\n"),
        "def f():\n\treturn 1\ndef g():\n    return 0\n",
    ),
    "chunks search forward": ("x\nm\nx\n", patch(UPDATE + "@@\n-m\n+M\n@@\n-x\n+X\n"), "x\nM\nX\n"),
    "empty context": ("a\n\nb\n", patch(UPDATE + "@@\n a\n\n-b\n+c\n"), "a\n\nc\n"),
    "in a heredoc": ("a\n", diff(f"apply_patch <<'EOF'\n*** Begin Patch\n{UPDATE}-a\n+b\n*** End Patch\nEOF"), "b\n"),
    "crlf": ("a\r\nb\r\n", patch(UPDATE + " a\n+n\n b\n"), "a\r\nn\r\nb\r\n"),
    "wrong counts and lines": ("a\nb\nc\n", diff(HEAD + "@@ -70,9 +3,1 @@\n b\n-c\n+C\n"), "a\nb\nC\n"),
    "no numbers": ("a\nb\n", diff(HEAD + "@@ ... @@\n-a\n+A\n"), "A\nb\n"),
    "the line number picks the twin": (
        TWINS,
        diff(HEAD + "@@ -6 +6 @@\n-    return 0\n+    return 1\n"),
        TWINS[:-2] + "1\n",
    ),
    "hunks out of order": ("a\nb\nc\n", diff(HEAD + "@@ -3 +3 @@\n-c\n+C\n@@ -1 +1 @@\n-a\n+A\n"), "A\nb\nC\n"),
    "no context": ("a\nb\n", diff(HEAD + "@@ -1,0 +2 @@\n+n\n"), "a\nn\nb\n"),
    "adds the final newline": ("a", diff(HEAD + "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n"), "a\n"),
    "drops the final newline": ("a\n", diff(HEAD + "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"), "a"),
    "lines that look like a header": ("-- x\nk\n", diff(HEAD + "@@ -1,2 +1,2 @@\n--- x\n+++ y\n k\n"), "++ y\nk\n"),
    "in a fence": ("a\n", diff(f"```diff\n{HEAD}@@ -1 +1 @@\n-a\n+b\n```"), "b\n"),
    "an indented envelope": ("a\n", diff(f"  *** Begin Patch\n  {UPDATE}  -a\n  +b\n  *** End Patch"), "b\n"),
    "a blank line before the first chunk": (TWINS, patch(UPDATE + "\n@@\n-def f():\n+def e():\n"), "def e" + TWINS[5:]),
    "a blank line after a chunk that only adds": (
        "a\nb\n\nc\n",
        patch(UPDATE + "@@ a\n+n\n\n@@\n-c\n+C\n"),
        "a\nn\nb\n\nC\n",
    ),
    "chunks share context": ("a\nb\nc\n", patch(UPDATE + "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n"), "A\nb\nC\n"),
    "dots are no anchor": ("a\nf(...)\na\nb\n", patch(UPDATE + "@@ ... @@\n-a\n+A\n f(...)\n"), "A\nf(...)\na\nb\n"),
    "an envelope's line number places an addition": ("a\nb\n", patch(UPDATE + "@@ -1,0 +2 @@\n+n\n"), "a\nn\nb\n"),
    "an envelope's line number picks the twin": (
        TWINS,
        patch(UPDATE + "@@ -6 +6 @@\n-    return 0\n+    return 1\n"),
        TWINS[:-2] + "1\n",
    ),
    "a diff's anchor places an addition": (
        TWINS,
        diff(HEAD + "@@ def f():\n+    go()\n"),
        TWINS.replace("f():\n", "f():\n    go()\n"),
    ),
    "a diff's anchor picks the twin": (
        TWINS,
        diff(HEAD + "@@ def g(): @@\n-    return 0\n+    return 1\n"),
        TWINS[:-2] + "1\n",
    ),
    "spaces after the name": ("a\n", diff("--- a/f.txt \n+++ b/f.txt \n@@ -1 +1 @@\n-a\n+b\n"), "b\n"),
    "deleted and added again": (
        "a\r\nb\r\n",
        patch("*** Delete File: f.txt\n*** Add File: f.txt\n+a\n+c\n"),
        "a\r\nc\r\n",
    ),
}


@pytest.mark.parametrize(("before", "turn", "after"), APPLIED.values(), ids=APPLIED)
def test_applied(project, before, turn, after):
    told = project.write({"f.txt": before}).result_of(turn)
    assert project.tree() == {"f.txt": after.encode()}, told


REFUSED = {
    "twins": (patch(UPDATE + "-    return 0\n+    return 1\n"), "2\t    return 0\n6\t    return 0"),
    "twins and a wrong line": (diff(HEAD + "@@ -4 +4 @@\n-    return 0\n+    return 1\n"), "2 places"),
    "missing anchor": (patch(UPDATE + "@@ def zebra():\n-    return 0\n+    return 1\n"), "Anchor"),
    "cut short": (diff(f"*** Begin Patch\n{UPDATE}-def f():\n"), "End Patch"),
    "prose": (diff("please change f to g"), "names no file"),
    "missing file": (patch("*** Delete File: no.txt\n"), "does not exist"),
    "move onto a file": (patch(UPDATE + "*** Move to: g.txt\n"), "already exists"),
    "file and folder": (patch("*** Add File: d/x\n+1\n*** Add File: d\n+2\n"), "both a file and a folder"),
    "later operation fails": (patch("*** Delete File: g.txt\n" + UPDATE + "-nope\n+x\n"), "No file was changed"),
    "a deletion of other text": (diff("--- a/g.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-other\n"), "not in the file"),
    "a broken name": (diff('--- "a/\\x"\n+++ "b/\\x"\n@@\n-a\n+b\n'), "cannot be read"),
    "symlink": (patch("*** Update File: link\n*** Move to: b\n+more\n"), "symlink"),
}


@pytest.mark.parametrize(("turn", "reason"), REFUSED.values(), ids=REFUSED)
def test_refused(project, turn, reason):
    project.write({"f.txt": TWINS, "g.txt": "g\n"})
    (project.root / "link").symlink_to("g.txt")
    before = project.tree()
    assert reason in project.result_of(turn)
    assert project.tree() == before


def test_what_git_diff_writes_is_understood(project):
    body = "".join(f"{number}\n" for number in range(20))
    project.write({"keep é.txt": "a\n", "gone.txt": "g\n", "old.txt": body, "same.txt": "s\n"})
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")
    project.git("mv", "old.txt", "new.txt")
    project.git("mv", "same.txt", "renamed.txt")
    project.git("rm", "-q", "gone.txt")
    project.write({"keep é.txt": "b\n", "new.txt": body + "20\n", "d/added.txt": "n\n", "empty": ""}).git("add", "-A")
    wanted, text = project.tree(), project.git("diff", "--cached", "-M")
    project.git("reset", "-q", "--hard")
    told = project.result_of(diff(text))
    assert project.tree() == wanted, told


def test_a_move_keeps_the_mode_and_the_encoding(project):
    project.write({"a.sh": "x\r\n".encode("utf-16")})
    (project.root / "a.sh").chmod(0o750)
    project.act(patch("*** Update File: a.sh\n*** Move to: bin/b.sh\n-x\n+y\n"))
    assert project.tree() == {"bin/b.sh": "y\r\n".encode("utf-16")}
    assert (project.root / "bin/b.sh").stat().st_mode & 0o777 == 0o750


def test_a_diff_from_line_zero_makes_the_file(project):
    project.act(diff("--- a/n.txt\n+++ b/n.txt\n@@ -0,0 +1 @@\n+n\n"))
    assert project.tree() == {"n.txt": b"n\n"}


def test_a_thousand_chunks_each_find_their_place(project):
    def functions(changed):
        return "".join(f"def f{n}():\n    return {int(n in changed)}\n\n" for n in range(20_000))

    changed = range(0, 20_000, 20)
    project.write({"f.txt": functions(())})
    project.act(patch(UPDATE + "".join(f"@@ def f{n}():\n-    return 0\n+    return 1\n" for n in changed)))
    assert project.read("f.txt") == functions(changed)


def test_binary_files_and_symlinks_are_moved_and_deleted(project):
    project.write({"a.png": b"\0a", "b.png": b"\0b", "kept": "text\n"})
    (project.root / "link").symlink_to("kept")
    project.act(patch("*** Delete File: a.png\n*** Delete File: link\n*** Update File: b.png\n*** Move to: x/b.png\n"))
    assert project.tree() == {"x/b.png": b"\0b", "kept": b"text\n"}


def test_a_git_diffs_modes_hold(project):
    project.write({"a": "a\n", "b": "b\n"})
    (project.root / "b").chmod(0o750)
    diff = "diff --git a/a b/a\nold mode 100644\nnew mode 100755\n"
    diff += "diff --git a/b b/b\nold mode 100755\nnew mode 100644\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n-b\n+B\n"
    diff += "diff --git a/c b/c\nnew file mode 100755\n--- /dev/null\n+++ b/c\n@@ -0,0 +1 @@\n+c\n"
    project.act(call("ApplyPatch", patch=diff))
    assert [(project.root / name).stat().st_mode & 0o110 for name in "abc"] == [0o110, 0, 0o110]
    assert project.tree() == {"a": b"a\n", "b": b"B\n", "c": b"c\n"}
