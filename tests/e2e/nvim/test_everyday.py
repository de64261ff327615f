"""The chat and the review, as they look on the screen."""

import re

from tests.support.model import Turn, bash, call, edit, held, say, write
from tests.support.texts import numbered_lines

MESSAGE = "lsp-agent://message"


def test_a_steer_that_the_model_never_got_comes_back_and_a_failure_is_retried(project, neovim):
    project.model.script[:] = [never := held(say("Never.")), Turn("bad thing", status=400), say("It works.")]
    nvim = neovim()
    nvim.keys(":LspAgent<CR>Tidy up<CR>")
    nvim.until(lambda: project.model.requests)
    nvim.has_started()
    nvim.keys("delete tax.py<CR>")
    nvim.shows("↳ delete tax.py")
    nvim.until(lambda: re.search(r"Waiting for \S+scripted \(\d+ s\)", nvim.screen))
    nvim.keys("<C-c>")
    nvim.until(lambda: "Cancelled" in nvim.panel and nvim.buffer(MESSAGE) == "delete tax.py\n")
    never.gate.set()
    assert "tax.py" not in nvim.panel
    nvim.keys("<Esc>ccKeep it<CR>")
    nvim.choose("[Retry]")
    nvim.shows("It works.")
    assert "tax.py" not in project.model.told


def test_a_typed_message_says_no_to_a_command(project, neovim):
    project.model.script[:] = [bash("touch made")]
    nvim = neovim()
    nvim.keys(":LspAgent<CR>Go<CR>")
    nvim.shows("1 Yes, once  Allow it this time")
    assert "Always  Always allow" in nvim.panel and "go on allowing" not in nvim.panel
    nvim.keys("use another name<CR>")
    nvim.shows("Done.")
    assert "said no: use another name" in project.model.results[0] and nvim.buffer(MESSAGE) == "\n"


def test_a_resumed_chat_is_the_live_one_and_rewind_takes_it_back(project, neovim):
    question = call("AskUserQuestion", questions=[{"question": "Which?", "options": ["Red", "Green"]}])
    slow, failing = held(say("First answer.")), bash("seq 11 19; exit 3")
    project.write({"a.txt": "old\n"})
    project.model.script[:] = [slow, question, edit("a.txt", "old", "new"), failing, Turn("Ready.", usage=(64_000, 1))]
    project.write({"../home/agent/config.toml": 'mode = "bypass"\n'})
    nvim = neovim("a.txt")
    nvim.command("ask Go")
    nvim.until(lambda: project.model.requests)
    nvim.has_started()
    nvim.command("ask And edit")
    nvim.shows("↳ And edit")
    slow.gate.set()
    nvim.choose("2 Green")
    nvim.until(lambda: "applied in a.txt" in nvim.panel and "context 50%" in nvim.screen)
    live = nvim.panel.rstrip()
    assert "First answer.\n\n› And edit\n" in live and "Which?\nYou answered: Green" in live
    assert "│ -old\n  │ +new" in live and "✗ exit 3\n  │ 14\n" in live and "│ 19\n\nReady." in live
    nvim.command("new")
    nvim.until(lambda: "Ready." not in nvim.panel)
    nvim.picks("Go · ")
    nvim.command("resume")
    nvim.shows(live)
    nvim.command("rewind 1")
    nvim.until(
        lambda: "Ready." not in nvim.panel and nvim.buffer("a.txt") == "old\n" and nvim.buffer(MESSAGE) == "Go\n"
    )


def test_accept_takes_the_nearest_hunk_in_view_and_no_verdict_is_cut_off(project, neovim):
    rows = numbered_lines().replace("row 05", "row 05 " + "long " * 17) + "more\n" * 100
    project.write({"f.md": rows}).model.script[:] = [edit("f.md", "row 05", "five") + edit("f.md", "row 20", "twenty")]
    nvim = neovim("f.md")
    nvim.command("ask Go")
    nvim.has_hunks(2)
    verdict = re.search(r"\((.*)\)", nvim.until(lambda: nvim.status.startswith("2 hunks") and nvim.status))[1]
    nvim.until(lambda: re.search(rf"five long.*\n *1/2 {re.escape(verdict)}", nvim.screen))
    assert re.search(rf"row 20 +2/2 {re.escape(verdict)}", nvim.screen)
    nvim.keys("G:LspAgent accept<CR>")
    nvim.says("no hunk in sight")
    nvim.keys("gg17G:LspAgent accept<CR>")
    nvim.until(lambda: "twenty" in nvim.text)
    assert "five" not in nvim.text


def test_whole_file_hunks_are_described_and_the_log_opens(project, neovim):
    project.write({"run.sh": "echo hi\n"}).model.script[:] = [bash("chmod +x run.sh; printf '\\0\\1' > logo.bin")]
    nvim = neovim("run.sh")
    nvim.command("ask Go")
    nvim.choose("1 Yes")
    nvim.until(
        lambda: re.search(r"logo.bin .*binary", nvim.panel) and re.search(r"echo hi .*644 becomes 755", nvim.screen)
    )
    nvim.keys("<C-w>h:LspAgent hunks<CR>")
    nvim.until(lambda: re.search(r"logo.bin\|1\| .*binary", nvim.screen))
    nvim.keys(":cclose<CR>:LspAgent log<CR>")
    nvim.until(lambda: "ChatLine in conversation" in nvim.screen)
    log = nvim.get("vim.api.nvim_buf_get_name(0)")
    nvim.keys(":tabclose<CR>:checkhealth lsp-agent<CR>")
    nvim.until(lambda: f"Log: {log}" in nvim.text)


def test_a_new_chat_refines_a_proposal_and_a_rival_from_elsewhere_is_drawn_apart(project, neovim):
    project.write({"f.md": 'title = "Order"\n'}).model.script[:] = [edit("f.md", "Order", "Invoice")]
    nvim = neovim("f.md")
    nvim.command("ask Rename")
    nvim.until(lambda: nvim.status.startswith("1 hunk"))
    nvim.command("new")
    nvim.until(lambda: "Done." not in nvim.panel and nvim.status.startswith("1 hunk"))
    project.model.script[:] = [edit("f.md", "Order", "Receipt"), say("Renamed."), say("Nothing to keep.")]
    nvim.command("ask Again")
    nvim.until(lambda: "Nothing to keep." in nvim.panel and nvim.status.startswith("1 hunk"))
    nvim.until(lambda: 'title = "Receipt"' in nvim.screen and "proposes:" not in nvim.screen)
    project.run(edit("f.md", "Order", "Bill"))
    for name in ("Receipt", "Bill"):
        nvim.until(lambda name=name: re.search(rf'” proposes: .*\n *title = "{name}"', nvim.screen))


def test_the_cursor_stays_on_its_button_while_the_chat_grows_above_it(project, neovim):
    project.write({"f.md": "old\n"}).model.script[:] = [edit("f.md", "old", "new")]
    nvim = neovim("f.md")
    nvim.command("ask Go")
    nvim.until(lambda: "[Reject all]" in nvim.panel and nvim.status.startswith("1 hunk"))
    nvim.keys(":call win_gotoid(bufwinid('lsp-agent://chat'))<CR>G?Reject all<CR>")
    nvim.until(lambda: nvim.get("vim.fn.getline('.')") == "  [Reject all]")
    nvim.lua("require('lsp-agent.chat').note('A note.')")
    nvim.shows("A note.")
    assert nvim.get("vim.fn.getline('.')") == "  [Reject all]"


def test_the_everyday_commands_and_a_call_for_a_user_who_is_away(project, neovim):
    project.git("init", "-q")
    project.git("commit", "-qm", "Start", "--allow-empty")
    project.write({"mine.py": "print(cuont)\n"})
    project.model.script[:] = [write("AGENTS.md", "Run make.\n"), say("Written."), say("A bug."), bash("touch x")]
    nvim = neovim()
    nvim.keys(":LspAgent<CR>")

    def send(line, shown):
        nvim.lua("require('lsp-agent.chat').send(...)", line)
        nvim.until(lambda: re.search(f"(?s)› {re.escape(line)}.*{re.escape(shown)}", nvim.screen))
        nvim.until(lambda: not nvim.get("require('lsp-agent.chat').is_busy()"))

    send("/init", "AGENTS.md +1")
    for line, shown in (("/diff", "+Run make."), ("/context", "tokens"), ("/permissions", "trusted")):
        send(line, shown)
    send("/check", "mine.py:1")
    send("/clear", "")
    nvim.until(lambda: "Written." not in nvim.panel)
    send("/login returns 500, why?", "A bug.")
    nvim.lua("require('lsp-agent.config').options.bell_after = 0.001")
    nvim.keys("Touch it<CR>")
    nvim.says("A question waits.")
    nvim.keys("not now<CR>")
    nvim.says("The task is done.")
