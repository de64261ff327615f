"""The usual slips in what models write lose nothing, and text that only resembles one is written."""

from pathlib import Path

import pytest

from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task
from lsp_agent.errors import Refusal
from lsp_agent.workspace.model_edits import vetted
from tests.support.model import call, edit, patch, say, write

OLD = "def save(rows):\n    rows.sort()\n    rows.append(0)\n    print(rows)\n    return rows\n"
PLACEHOLDERS = [
    "# ... rest of the function unchanged ...",
    "// ... existing code ...",
    "# (rest of the code remains the same)",
    "/* existing implementation */",
    "{/* ...other routes */}",
    "<!-- Rest of the file -->",
    "-- remaining lines omitted for brevity",
    "# Keep existing code",
    "# Other methods stay as before",
    "[Rest of the document is unchanged]",
    "... rest of it",
    "pass  # unchanged",
    "# …",
    "...",
    "// ... and so on",
    "# 其余代码保持不变",
    "# (rest of the method stays as it was)",
    "# the remaining steps are identical",
    "# TODO: keep the old logic here",
    "# existing validation and processing logic",
    "# leave the rest alone",
    "# (truncated)",
    "# resto del código sin cambios",
]
ORDINARY = [
    "# Skip the rest of the line",
    "# Existing rows are replaced",
    "# Leave other users' rows unchanged",
    "# Loading...",
    "...rest,",
    "[...rest]",
    'print("... rest of the function unchanged ...")',
    "x: tuple[int, ...] = ()",
]


@pytest.mark.parametrize("line", PLACEHOLDERS)
def test_a_placeholder_does_not_replace_text(line):
    with pytest.raises(Refusal, match="in place of text"):
        vetted(Path("a.py"), OLD, f"def save(rows):\n    rows.sort(reverse=True)\n    {line}\n")
    assert vetted(Path("a.py"), OLD, f"{OLD}    {line}\n")  # it deletes nothing


@pytest.mark.parametrize(
    "line", ["# Other steps remain intact", "# <existing steps>", "# rest of save", "# steps go here", "// . . ."]
)
def test_a_comment_that_points_back_does_not_stand_alone_for_several_lines(line):
    with pytest.raises(Refusal, match="in place of text"):
        vetted(Path("a.py"), OLD, f"def save(rows):\n    rows.sort(reverse=True)\n    {line}\n")
    assert vetted(Path("a.py"), OLD, f"def save(rows):\n    {line}\n    return sorted(rows)\n")


@pytest.mark.parametrize(("name", "line"), [("a.py", "# The rest has moved to db.py"), ("a.md", "## Other tools")])
def test_a_note_or_a_heading_may_stand_alone_for_them(name, line):
    assert vetted(Path(name), OLD, f"def save(rows):\n{line}\n")


def test_a_placeholder_does_not_replace_text_that_has_one():
    with pytest.raises(Refusal, match="in place of text"):
        vetted(Path("a.py"), OLD.replace("print(rows)", "..."), "def save(rows):\n    # rest unchanged\n")


def test_lines_may_be_joined_in_a_string():
    assert vetted(Path("a.properties"), "title=Hello\n", "title=Hello\\nthere\n")
    assert vetted(Path("a.py"), 'text = """\na\nb\n"""\n', 'text = "\\na\\nb\\n"\n')


def test_markdown_is_not_wrapped_in_a_fence_either():
    with pytest.raises(Refusal, match="wrapped"):
        vetted(Path("a.md"), "# Old\n", "```markdown\n# New\n```\n")


@pytest.mark.parametrize("line", ORDINARY)
def test_an_ordinary_line_may_replace_text(line):
    assert line in vetted(Path("a.py"), OLD, OLD.replace("rows.append(0)", line))


@pytest.mark.parametrize(
    "step",
    [
        write("a.py", "def save(rows):\n    # ... existing code ...\n    return None\n"),
        edit("a.py", OLD, "def save(rows, key):\n    # ... existing code ...\n"),
        patch("*** Update File: a.py\n-    rows.sort()\n-    rows.append(0)\n+    # ... existing code ...\n"),
        write("a.py", "".join(f"{n}\t{line}\n" for n, line in enumerate(OLD.replace("0", "1").splitlines(), 1))),
        write("a.py", "".join(f"  {n}  {line}\n" for n, line in enumerate(OLD.splitlines(), 1))),
        write("copy.py", "1\timport os\n2\timport re\n"),
        edit("a.py", "    print(rows)", "4\t    print(*rows)"),
        write("a.py", f"```python\n{OLD}```\n"),
        write("a.py", OLD.replace("save", "keep").replace("\n", "\\n")),
        edit("a.py", "    print(rows)", "    print(rows)\\n    log(rows)"),
        write("a.py", "--- a/a.py\n+++ b/a.py\n@@ -2 +2 @@\n-    rows.sort()\n+    rows.reverse()\n"),
        write("a.py", "<<<<<<< SEARCH\n    rows.sort()\n=======\n    rows.reverse()\n>>>>>>> REPLACE\n"),
        call("Write", file_path="a.py", content="more = 1\n", append=True),
    ],
)
def test_each_tool_refuses_a_slip(project, step):
    assert project.write({"a.py": OLD}).act(call("Read", file_path="a.py"), step).proposal is None
    assert project.tree() == {"a.py": OLD.encode()}


@pytest.mark.parametrize("line", ["# Return the rows unchanged.", "# If omitted, all.", "# Keep the original file"])
def test_a_comment_on_behaviour_may_stand_in_shorter_code(line):
    assert line in vetted(Path("a.py"), OLD, f"def save(rows):\n    {line}\n    return rows\n")


def test_dots_may_replace_an_empty_body():
    assert vetted(Path("a.py"), "class Full(Exception):\n    pass\n", "class Full(Exception): ...\n")


def test_a_table_may_number_its_rows():
    assert vetted(Path("a.tsv"), "", "1\ta\n2\tb\n")
    assert vetted(Path("a.sql"), "1\ta\n", "1\ta\n2\tb\n")
    with pytest.raises(Refusal, match="line number"):
        vetted(Path("a.tsv"), "1\ta\n2\tb\n", "1\t1\ta\n2\t2\tc\n")


@pytest.mark.parametrize("name", ["Makefile", "GNUmakefile", "rules.mk", "Makefile.am"])
def test_a_recipe_line_gets_a_tab(name):
    rules = "$(X:.c=.o): a.c\n{0}A=1 cc -c \\\n      a.c\nifdef B\n{0}@echo a: b\nendif\n\nall:\r\n{0}cd a && make\r\n"
    others = "ifdef C\n  FLAGS += -g\n  $(info hi)\nendif\ndefine D\na:\n  text\nendef\nLIST = a:b \\\n  c\n"
    assert vetted(Path(name), "", rules.format("    ") + others) == rules.format("\t") + others


def answered(name, text, reply):
    return Region(Path(name), text, range(text.count("\n"))).after(reply)


@pytest.mark.parametrize("inner", ["```sh", "```", "~~~"])
@pytest.mark.parametrize("outer", ["```markdown", "```", "````md"])
def test_a_quick_edit_keeps_the_fences_inside_it(outer, inner):
    old = f"# Tool\n\n{inner}\npip install tool\n{inner[:3]}\n\nThen run it.\n\n{inner}\ntool\n{inner[:3]}\n"
    new = old.replace("Then", "Now")
    assert answered("README.md", old, f"Here:\n{outer}\n{new}{outer.rstrip('markdown')}\nDone.") == new


def test_a_quick_edit_keeps_a_fence_in_a_docstring():
    new = 'def f():\n    """Use:\n\n    ```\n    f()\n    ```\n    """\n'
    assert answered("a.py", "def f():\n    pass\n", f"```\ndef f():\n    pass\n```\nbecomes\n```py\n{new}```") == new


@pytest.mark.parametrize(
    ("name", "old", "reply"),
    [
        ("a.md", "Install:\n```sh\npip\n```\nThen run it.\n", "To install:\n```sh\npip\n```\nThen run it.\nEnjoy.\n"),
        ("a.py", OLD, f"```python\n{OLD.replace('0', '1')}```\nUse it so:\n```python\nsave([])\n```"),
        ("a.py", OLD, "```python\ndef save(rows: list):\n    # rest of the function unchanged\n```"),
    ],
)
def test_a_quick_edit_that_would_lose_text_is_refused(name, old, reply):
    with pytest.raises(Refusal):
        answered(name, old, reply)


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("a.py", "#!/usr/bin/python\n# -*- coding: latin-1 -*-"),
        ("a.rb", "# encoding: Windows-31J"),
        ("a.el", ";; -*- coding: iso-8859-15-unix -*-"),
        ("a.xml", "<?xml version='1.0' encoding='ISO-8859-1'?>"),
        ("a.html", '<html>\n<head>\n<meta http-equiv="Content-Type" content="text/html; charset=windows-1252">'),
        ("a.css", '@charset "iso-8859-15";'),
        ("fr.po", 'msgstr ""\n"Content-Type: text/plain; charset=ISO-8859-1\\n"'),
        ("a.tex", "\\usepackage[latin1]{inputenc}"),
        ("a.legacy", ""),
    ],
)
def test_utf8_is_not_added_under_another_declared_encoding(tmp_path, name, head):
    (tmp_path / ".editorconfig").write_text("[*.legacy]\ncharset = latin1\n")
    assert vetted(tmp_path / name, f"{head}\ncafe\n", f"{head}\ntea\n")
    for old in (f"{head}\ncafe\n", ""):
        with pytest.raises(Refusal, match="only ASCII"):
            vetted(tmp_path / name, old, f"{head}\ncafé\n")


@pytest.mark.parametrize("head", ["# coding: utf-8", "# encoding: base64", "# coding: l1 é", "<meta charset=l1>"])
def test_no_other_declaration_stops_an_accent(head):
    assert vetted(Path("a.py"), f"{head}\ncafe\n", f"{head}\ncafé\n")


@pytest.mark.parametrize(("encoding", "word"), [("cp932", "表"), ("big5", "功"), ("gbk", "誠"), ("iso2022_jp", "ぼ")])
def test_an_edit_does_not_reach_inside_a_wide_character(project, encoding, word):
    project.write({"f": f"{word} = a\\b\n".encode(encoding)})
    project.act(edit("f", "\\", "/", replace_all=True), edit("f", "a\\b", "a/b"))
    assert "half of a character" in project.model.results[0]
    assert project.tree() == {"f": f"{word} = a/b\n".encode(encoding)}


def test_replace_all_beside_a_list_holds_for_it(project):
    edits = [{"old_string": "a", "new_string": "b"}]
    project.write({"f": "a a\n"}).act(call("Edit", file_path="f", edits=edits, replace_all=True))
    assert project.read("f") == "b b\n"


def test_a_name_that_looks_the_same_is_spelled_out(project):
    project.write({"Cafe\u0301/Log 9\u202fAM.txt": "a\n"})
    assert r"Cafe\u0301/Log 9\u202fAM.txt" in project.result_of(call("Read", file_path="Café/Log 9 AM.txt"))


def test_a_quick_edit_with_a_slip_is_asked_for_once_more(project):
    region = Region(project.write({"a.txt": OLD}).root / "a.txt", OLD, range(5))
    slip = say("```\ndef save(rows):\n    # ... existing code ...\n```")
    whole = say(f"```\n{OLD.replace('0', '1')}```")
    task = Task("Do it.", "Do it", quick=region)
    assert project.act(slip, slip, task=task).status == "failed" and project.read("a.txt") == OLD
    project.act(slip, whole, task=task)
    assert "in place of text" in project.model.told and "append(1)" in project.read("a.txt")
