import os

import pytest

from tests.support.model import edit, outside
from tests.support.texts import numbered_lines

ROWS = numbered_lines()
ATTACHED = "#vim.lsp.get_clients({ bufnr = 0 })"


@pytest.mark.parametrize(
    "text",
    [
        ROWS.replace("row 01", "let @q = 'é\r'"),
        ROWS.replace("\n", "\r\n").replace("row 01", "a\rb\r"),
        ROWS.replace("\n", "\r\n", 30),
    ],
    ids=["in a line", "in a line of a DOS file", "mixed endings"],
)
def test_a_buffer_that_shows_carriage_returns_is_edited_to_the_byte(project, neovim, text):
    project.write({"f": text}).model.script[:] = [edit("f", "row 10", "tén") + edit("f", "row 39", "last")]
    nvim = neovim("f")
    nvim.until(lambda: nvim.get(ATTACHED))
    nvim.keys("6GItyped <Esc>")
    nvim.command("ask Go")
    nvim.until(lambda: nvim.hunk_rows == [11, 40] and "working" not in nvim.status)
    nvim.keys("11G:LspAgent accept<CR>")
    nvim.has_hunks(1)
    nvim.command("accept-all")
    nvim.has_hunks(0)
    nvim.keys(":write<CR>:21LspAgent explain<CR>")
    nvim.until(lambda: len(project.model.requests) == 3)
    assert project.read("f") == text.replace("row 05", "typed row 05").replace("row 10", "tén").replace(
        "row 39", "last"
    )
    assert "row 20" in project.model.told


def test_a_renamed_buffer_lets_go_of_its_old_file(project, neovim):
    project.write({"f": ROWS}).model.script[:] = [edit("f", "row 20", "twenty")]
    nvim = neovim("f")
    nvim.command("ask Go")
    nvim.until(lambda: nvim.status.startswith("1 hunk"))
    nvim.keys(":file g<CR>ggOtyped<Esc>")
    nvim.has_hunks(0)
    nvim.command("accept-all")
    nvim.until(lambda: project.read("f") == ROWS.replace("row 20", "twenty"))
    assert nvim.text == "typed\n" + ROWS


@pytest.mark.parametrize("parting", [":file g<CR>", ":LspAgent restart<CR>"])
def test_typing_with_no_server_attached_does_not_hide_later_typing(project, neovim, parting):
    nvim = neovim(project.write({"f": ROWS}).root / "f")
    nvim.until(lambda: nvim.get(ATTACHED) == 1)
    nvim.keys(parting)
    nvim.until(lambda: not nvim.get(ATTACHED))
    nvim.keys("ggOunseen<Esc>")
    nvim.until(lambda: nvim.get(ATTACHED) == 1)
    nvim.keys("ggOlater<Esc>")
    project.model.script[:] = [edit(nvim.get("vim.fn.expand('%:t')"), "row 20", "twenty")]
    nvim.command("ask Go")
    nvim.until(lambda: nvim.status.startswith("1 hunk"))
    nvim.command("accept-all")
    nvim.until(lambda: "twenty" in nvim.text)
    assert nvim.text == "later\nunseen\n" + ROWS.replace("row 20", "twenty")


def test_a_buffer_that_neovim_stopped_reporting_before_we_came_is_kept_in_step(project, neovim):
    nvim = neovim("--cmd", "let g:loaded_lsp_agent = 1", project.write({"f": ROWS}).root / "f")
    nvim.lua("vim.lsp.start({ name = 'other', cmd = { 'lsp-agent', '--stdio' } })")
    nvim.until(lambda: nvim.get(ATTACHED))
    nvim.lua("vim.lsp.get_clients()[1]:stop()")
    nvim.until(lambda: not nvim.get("#vim.lsp.get_clients()"))
    nvim.keys("ggOunseen<Esc>:write<CR>:unlet g:loaded_lsp_agent | runtime plugin/lsp-agent.lua<CR>")
    text = "unseen\n" + ROWS
    for row, keys in (("row 20", ""), ("row 30", ":write | edit<CR>")):
        nvim.keys(keys)
        nvim.until(lambda: nvim.get(ATTACHED))
        project.model.script[:] = [edit("f", row, "changed")]
        nvim.keys("ggOlater<Esc>:LspAgent ask Go<CR>")
        nvim.until(lambda: nvim.status.startswith("1 hunk"))
        nvim.keys("ggOlast<Esc>:LspAgent accept-all<CR>")
        nvim.until(lambda: not nvim.status)
        assert nvim.text == (text := "last\nlater\n" + text.replace(row, "changed"))


def test_a_diagnostic_below_a_carriage_return_is_found(project, neovim):
    nvim = neovim(project.write({"f": "a\rb\rc\nteh\n"}).root / "f")
    nvim.lua("vim.diagnostic.set(vim.api.nvim_create_namespace('x'), 0, {{ lnum = 1, col = 0, message = 'Misspelt' }})")
    nvim.until(lambda: nvim.get(ATTACHED))
    nvim.keys("2G:LspAgent fix<CR>")
    nvim.until(lambda: project.model.requests)
    assert "Misspelt" in project.model.told


def test_typing_cannot_agree_to_save_over_a_change_on_disk(project, neovim):
    project.write({"t.sh": "echo before\n"}).model.script[:] = [
        edit("t.sh", "before", "after"),
        outside("sh t.sh > out"),
    ]
    os.utime(project.root / "t.sh", (1, 1))
    nvim = neovim("t.sh")
    nvim.keys("Otrue<Esc>")
    nvim.command("ask Go")
    nvim.shows("Yes, once")
    project.write({"t.sh": "echo theirs\n"})
    nvim.command("answer 1")
    nvim.shows("t.sh has changed on disk")
    nvim.keys("GA yes<Esc>")
    assert (nvim.text, project.read("t.sh")) == ("true\necho after yes\n", "echo theirs\n")
    nvim.keys(":write!<CR>")
    nvim.shows("Done.")
    assert project.read("out") == "after yes\n"
