import os
import signal

import pytest

from tests.support.model import bash, edit, held, outside, patch, say, write
from tests.support.project import children_of
from tests.support.texts import numbered_lines

FILLER = "".join(f"N{number} = {number}\n" for number in range(9))
SHOP = f'def total(items: list[int]) -> int:\n    print("é😀", end="")\n    return sum(itemz)\n\n\n{FILLER}'
ROWS = numbered_lines()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_prompt_approval_preview_typing_partial_accept_and_undo(project, neovim, newline):
    project.write({"pyproject.toml": "", "shop.py": SHOP.replace("\n", newline)})
    changes = edit("shop.py", "itemz", "items") + edit("shop.py", "N8 = 8\n", "N8 = 8\nLAST = 9\n")
    project.model.script[:] = [command := held(bash("mkdir made")), changes, say("**Both** are done.")]
    nvim = neovim("shop.py")
    nvim.command("ask Fix the total")
    nvim.shows("› Fix the total")

    nvim.keys("ggO# typed ")
    command.gate.set()
    nvim.shows("? Allow Bash: mkdir made")
    nvim.keys("1 y meanwhile<Esc>")
    typed = "# typed 1 y meanwhile\n" + SHOP
    assert (nvim.text, nvim.status) == (typed, "waiting for your answer")
    assert project.model.results == []
    nvim.command("answer 1")
    nvim.until(lambda: nvim.status.startswith("2 hunks (Fixes 1 error, adds none"))
    assert project.model.results[0] == "[Exit status 0.]" and nvim.text == typed
    nvim.until(lambda: nvim.hunk_rows == [4, 15] and "1/2 Fixes 1 error, adds none" in nvim.labels)
    words = [(row, start, d["end_col"]) for _, row, start, d in nvim.marks if d.get("hl_group") == "LspAgentDeleteWord"]
    assert words == [(3, 15, 20)]
    assert any(["items", "LspAgentAddWord"] in line for *_, d in nvim.marks for line in d.get("virt_lines", ()))

    nvim.command("diff")
    nvim.until(lambda: nvim.get("vim.wo.diff"))
    assert nvim.text == typed and "sum(items)" in nvim.buffer("lsp-agent://after/shop.py")
    nvim.keys("qggO# more<Esc>")
    typed = "# more\n" + typed
    assert nvim.hunk_rows == [5, 16] and nvim.get("vim.fn.tabpagenr('$')") == 1

    nvim.keys(":LspAgent next<CR>:LspAgent accept<CR>")
    nvim.has_hunks(1)
    partly = typed.replace("itemz", "items")
    assert nvim.text == partly
    nvim.command("accept-all")
    nvim.has_hunks(0)
    assert nvim.text == partly + "LAST = 9\n" and project.read("shop.py") == SHOP.replace("\n", newline)
    nvim.command("undo")
    nvim.until(lambda: nvim.text == partly)
    nvim.keys(":write<CR>")
    nvim.until(lambda: project.read("shop.py") == partly.replace("\n", newline))


def test_one_u_reverses_one_accept_even_amid_typing(project, neovim):
    project.write({"f": ROWS}).model.script[:] = [edit("f", "row 02", "two") + edit("f", "row 20", "twenty")]
    nvim = neovim("f")
    nvim.command("ask Go")
    nvim.has_hunks(2)
    nvim.keys("ggIbefore <Cmd>LspAgent accept-file<CR>")
    nvim.has_hunks(0)
    nvim.keys("after <Esc>u")
    assert nvim.text == "before " + ROWS.replace("row 02", "two").replace("row 20", "twenty")
    nvim.keys("u")
    assert nvim.text == "before " + ROWS


def test_one_u_in_any_of_its_files_reverses_an_accept_and_ctrl_r_brings_it_back(project, neovim):
    project.write({"open": "a\n", "hidden": "a\n", "closed": "x\r\na", "gone": "\ufeffa\n"})
    before = project.tree()
    edits = edit("open", "a", "b") + edit("hidden", "a", "b") + edit("closed", "a", "b")
    project.model.script[:] = [edits + write("new/file", "b\n") + patch("*** Delete File: gone\n")]
    after = {"open": b"a\n", "hidden": b"a\n", "closed": b"x\r\nb", "new/file": b"b\n"}
    nvim = neovim("hidden")
    nvim.keys(":edit open<CR>:LspAgent ask Go<CR>")
    nvim.until(lambda: nvim.status.startswith("5 hunks"))

    def becomes(letter, tree):
        nvim.until(lambda: nvim.buffer("open") == nvim.buffer("hidden") == f"{letter}\n" and project.tree() == tree)

    nvim.command("accept-all")
    becomes("b", after)
    nvim.keys("u")
    becomes("a", before)
    nvim.says("Also undone in closed, gone, hidden, new/file.")
    assert not (project.root / "new").exists()
    nvim.keys("<C-r>")
    becomes("b", after)
    nvim.says("Also redone")
    nvim.keys(":edit closed<CR>")
    nvim.until(lambda: nvim.get("#vim.lsp.get_clients({ bufnr = 0 })"))
    assert (nvim.text, nvim.get("vim.bo.modified")) == ("x\nb\n", False)
    nvim.keys("u:set nofixeol | write<CR>")
    becomes("a", before)


def test_jumps_in_the_undo_tree_take_the_other_files_along_and_a_reload_does_not(project, neovim):
    nvim = neovim("--cmd", "set undofile", project.write({"open": "a\n", "closed": "a\n"}).root / "open")

    def after(keys, ours, theirs):
        nvim.keys(keys)
        nvim.until(lambda: (nvim.text, project.read("closed")) == (f"{ours}\n", f"{theirs}\n"))

    for old, new in ("ab", "bc"):
        project.model.script[:] = [edit("open", old, new) + edit("closed", old, new)]
        nvim.command("ask Go")
        nvim.until(lambda: nvim.status.startswith("2 hunks"))
        after(":LspAgent accept-all<CR>", new, new)
        nvim.until(lambda: not nvim.status)
    after("Amine<Esc>", "cmine", "c")
    after(":earlier 3<CR>", "a", "a")
    after("2<C-r>", "c", "c")
    after("u", "b", "b")
    nvim.keys(":write | bwipeout | edit open<CR>")  # its history now comes from the undo file
    nvim.until(lambda: nvim.get("vim.fn.bufnr() > 1 and #vim.lsp.get_clients({ bufnr = 0 })"))
    after("<C-r>", "c", "c")
    after("u", "b", "b")
    after("omine<Esc>", "b\nmine", "b")
    after("2g-", "c", "c")
    after(":LspAgent undo<CR>", "b", "b")
    nvim.says("Undid")
    after("u", "c", "c")
    after("u", "b", "b")
    after(":call writefile(['a'], 'open') | edit!<CR>", "a", "b")
    nvim.until(lambda: nvim.get("#vim.lsp.get_clients({ bufnr = 0 })"))
    after("u", "b", "b")
    after("<C-r>", "a", "b")
    said = nvim.messages.count("Undid")
    after(":LspAgent undo<CR>", "a", "a")
    nvim.until(lambda: nvim.messages.count("Undid") > said)  # so it was not the redo that did it
    assert nvim.get("#vim.fn.getbufinfo({ buflisted = 1 })") == 1


def test_an_operator_edit_conflicts_with_typing_and_is_redone(project, neovim):
    project.write({"f": "a = 1\n"}).model.script[:] = [edit("f", "1", "2"), edit("f", "1", "2")]
    nvim = neovim("f")
    nvim.lua("require('lsp-agent').setup({ keys = true })")
    nvim.keys("\\ae_Double it<CR>")
    nvim.has_hunks(1)
    assert "Double it" in project.model.told
    nvim.until(lambda: "working" not in nvim.status)
    nvim.keys("0rb")
    nvim.until(lambda: ":LspAgent redo" in nvim.labels)
    nvim.picks("Redo this hunk")
    nvim.keys("\\ay")
    nvim.until(lambda: "1/1" in nvim.labels and "working" not in nvim.status)
    nvim.keys("\\ay")
    nvim.until(lambda: nvim.text == "b = 2\n")


def test_a_proposal_outlives_a_restart_and_a_crash(project, neovim):
    project.write({"f": ROWS}).model.script[:] = [edit("f", "row 20", "twenty")]
    nvim = neovim("f")
    nvim.command("ask Go")
    nvim.until(lambda: nvim.status.startswith("1 hunk"))

    def server():
        return {pid for pid, command in children_of(nvim.process.pid).items() if "--stdio" in command}

    for stop in (lambda pid: nvim.command("restart"), lambda pid: os.kill(pid, signal.SIGKILL)):
        (old,), (row,) = server(), nvim.hunk_rows
        stop(old)
        nvim.keys("ggOnew<Esc>")
        nvim.until(lambda old=old, row=row: server() - {old} and nvim.hunk_rows == [row + 1])
    nvim.command("accept-all")
    nvim.until(lambda: nvim.text == "new\nnew\n" + ROWS.replace("row 20", "twenty"))


def test_a_command_saves_the_tasks_buffers_only_and_its_changes_are_loaded(project, neovim):
    project.write({"t.sh": "echo before\n", "other": "o\n", "out": "old\n"})
    project.model.script[:] = [edit("t.sh", "before", "after"), outside("sh t.sh > out")]
    nvim = neovim("out")
    nvim.keys(":edit other<CR>Aunsaved<Esc>:edit t.sh<CR>")
    nvim.command("ask Go")
    nvim.shows("+echo after")
    nvim.choose("Yes, once")
    nvim.until(lambda: nvim.buffer("out") == "after\n")
    assert (project.read("t.sh"), project.read("other")) == ("echo after\n", "o\n")


def test_a_patch_from_ci_is_listed_walked_and_decided_by_file(project, neovim):
    project.write({"a": ROWS, "b": ROWS})
    changes = edit("a", "row 02", "two") + edit("b", "row 20", "twenty") + write("c", "new\n")
    project.run(changes, flags=["--patch", str(project.home / "from ci.patch")])
    project.cli("reject")
    nvim = neovim("a")
    nvim.command("patch ~/from ci.patch")
    nvim.until(lambda: nvim.status.startswith("3 hunks"))
    nvim.keys(":LspAgent hunks<CR><C-w>p")
    listed = "vim.tbl_map(function(item) return item.text end, vim.fn.getqflist())"
    assert nvim.get(listed) == ["+ two", "+ twenty", "+ new"]

    nvim.keys("gg:LspAgent prev<CR>")
    nvim.until(lambda: "new file" in nvim.labels)
    nvim.command("accept")
    nvim.until(lambda: nvim.text == "new\n")
    nvim.keys(":LspAgent prev<CR>:LspAgent reject-file<CR>")
    nvim.until(lambda: nvim.get(listed) == ["+ two"])
    nvim.command("diff")
    nvim.until(lambda: nvim.get("vim.wo.diff"))
    nvim.command("accept")
    nvim.until(lambda: nvim.get("vim.fn.tabpagenr('$')") == 1)
    assert (nvim.buffer("a"), nvim.buffer("b")) == (ROWS.replace("row 02", "two"), ROWS)


def test_actions_reach_the_model_with_other_servers_diagnostics(project, neovim):
    project.write({"f": "teh\n"}).model.script[:] = [say("```\nthe\n```"), say("It is an article.")]
    nvim = neovim("f")
    nvim.lua("vim.diagnostic.set(vim.api.nvim_create_namespace('x'), 0, {{ lnum = 0, col = 0, message = 'Misspelt' }})")
    nvim.command("fix")
    nvim.says("1 hunk to review")
    assert "Misspelt" in project.model.told and nvim.get("#vim.diagnostic.get(0)") == 1
    nvim.keys("V:LspAgent explain<CR>")
    nvim.shows("It is an article.")
    assert nvim.text == "teh\n"


def test_finish_fix_all_document_and_tests(project, neovim):
    project.write({"pyproject.toml": "", "m.py": "def f(a):\n    return b\n", "use.py": "from m import f\n\nf(1)\n"})
    nvim = neovim("m.py")
    nvim.until(lambda: nvim.get("#vim.lsp.get_clients({ bufnr = 0 })"))
    nvim.keys("f)i, c<Esc>")
    for command, told in {"finish": "f(1)", "fix-all": "`b`", "document": "ocument", "tests": "tests"}.items():
        asked = len(project.model.requests)
        nvim.command(command)
        nvim.until(lambda asked=asked: len(project.model.requests) > asked and not nvim.status)
        assert told in project.model.told


def test_new_lines_have_syntax_colours_and_a_deleted_file_leaves_its_window(project, neovim):
    project.write({"a.lua": "return 1\n"})
    project.model.script[:] = [edit("a.lua", "1", "'é'"), say("Done."), patch("*** Delete File: a.lua\n")]
    nvim = neovim("a.lua")
    nvim.command("ask Go")
    nvim.until(lambda: nvim.hunk_rows and nvim.status.startswith("1 hunk"))
    (line,) = (line for *_, details in nvim.marks for line in details.get("virt_lines", ()))
    assert ["'é'", ["@string.lua", "LspAgentAddWord"]] in line
    nvim.command("ask Delete it")
    nvim.until(lambda: "delete this file" in nvim.labels and nvim.status.startswith("1 hunk"))
    nvim.command("accept")
    nvim.until(lambda: not (project.root / "a.lua").exists())
    assert nvim.get("{ vim.fn.winnr(), vim.fn.winnr('$') }") == [1, 3]
    nvim.keys(":close<CR>")
    nvim.until(lambda: nvim.get("{ vim.fn.winnr('$'), vim.wo.winfixbuf, vim.bo.buftype }") == [1, False, ""])
