from tests.cli.test_conversations import PNG
from tests.support.model import Turn, bash, call, held, outside, say

WINBAR = "vim.wo[vim.fn.bufwinid('lsp-agent://chat')].winbar"


def test_tool_output_is_live_then_folded_and_a_message_steers(project, neovim):
    script = "echo first-line; while [ ! -e go ]; do sleep 0.05; done; echo last-line\n"
    project.write({"wait.sh": script}).model.script[:] = [outside("sh wait.sh"), Turn("All %{1+1}.", usage=(1500, 20))]
    nvim = neovim()
    nvim.keys(":LspAgent<CR>Run<C-j>it<CR>")
    nvim.shows("? Allow Bash")
    nvim.picks("Yes")
    nvim.keys("<CR>")
    nvim.shows("│ first-line")
    nvim.keys("Be brief<CR>")
    nvim.shows("↳ Be brief")
    project.write({"go": ""})
    nvim.shows("› Be brief\n\nAll %{1+1}.")
    assert "Run\nit" in project.model.told and "Be brief" in project.model.told
    assert "first-line" not in nvim.panel and "│ last-line" in nvim.panel and nvim.text == "\n"
    nvim.until(lambda: "1.5k tokens" in nvim.get(WINBAR))
    nvim.choose("▸ Bash")
    nvim.shows("│ first-line")

    project.model.script[:] = [never := held(say("Never."))]
    nvim.keys("iAgain<CR>")
    nvim.until(lambda: len(project.model.requests) == 3)
    nvim.keys("<Cmd>LspAgent cancel<CR>")
    nvim.shows("Cancelled")
    never.gate.set()


def test_mode_new_and_resume(project, neovim):
    project.model.script[:] = [call("Glob", pattern="*"), say("A heron.")]
    nvim = neovim()
    nvim.command("ask Name a bird")
    nvim.until(lambda: "A heron." in nvim.panel and not nvim.status)
    nvim.picks("plan", "Name a bird")
    nvim.command("mode")
    nvim.until(lambda: "scripted · plan" in nvim.get(WINBAR))
    assert nvim.get("vim.fn.getcompletion('LspAgent mode pl', 'cmdline')") == ["plan"]
    nvim.command("new")
    nvim.until(lambda: "heron" not in nvim.panel)
    nvim.command("resume")
    nvim.shows("▸ Glob * ✓\n\nA heron.")
    nvim.command("ask Another")
    nvim.shows("Done.")
    assert "Name a bird" in project.model.told

    nvim.keys(":LspAgent model<CR>ityping on")  # so no picker opens
    nvim.shows("? Which model?")
    assert nvim.text == "typing on\n"


def test_completion_and_a_pasted_image(project, neovim):
    project.write({"shop/tax.py": "def tax_rate():\n    return 1\n", "shot": PNG})
    (clipboard := project.home / "bin/xclip").write_text('#!/bin/sh\ncase "$*" in *image/png) cat shot;; esac\n')
    clipboard.chmod(0o755)
    project.env["DISPLAY"] = "none"
    nvim = neovim("shop/tax.py")

    def offered():
        return [item["word"] for item in nvim.get("vim.fn.complete_info().items")]

    nvim.keys(":LspAgent attach shot<CR>:LspAgent chat<CR><Esc>gp")
    nvim.until(lambda: "clipboard's image" in nvim.panel and not nvim.status)
    nvim.keys("i/resu")
    nvim.until(lambda: offered() == ["/resume"])
    nvim.keys("<C-u><Esc>ccSee @shop/t")
    nvim.until(lambda: offered() == ["@shop/tax.py"])
    nvim.keys("<Tab><CR><CR>")
    nvim.shows("› See @shop/tax.py\n  + shot\n\nDone.")
    assert "return 1" in project.model.told and project.model.told.count("image/png") == 2


def test_todos_and_richer_questions(project, neovim):
    todos = [{"content": "Read", "status": "completed"}, {"content": "Write", "status": "in_progress"}]
    options = [{"label": "Red", "description": "It is warm."}, "Green"]
    project.model.script[:] = [
        call("TodoWrite", todos=todos[:1]) + call("TodoWrite", todos=todos),
        call("AskUserQuestion", questions=[{"question": "Which?", "options": options, "multiSelect": True}]),
        call("AskUserQuestion", questions=[{"question": "And then?", "options": options}]),
        bash("touch made"),
    ]
    nvim = neovim()
    nvim.command("ask Go")
    nvim.shows("It is warm")
    assert nvim.panel.count("✓ Read") == 1 and "✓ Read\n● Write" in nvim.panel
    nvim.choose("[ ] Red")
    nvim.shows("[x] Red")
    nvim.picks("Green", "Send these")
    nvim.command("answer")
    nvim.shows("? And then?")
    nvim.keys(":LspAgent answer 4<CR>Blue<CR>")
    nvim.shows("6 No, because")
    nvim.keys(":LspAgent answer 6<CR>it is late<CR>")
    nvim.shows("Done.")
    *_, several, own, refusal = project.model.results
    assert (several, own) == ("Which?\nRed\nGreen", "And then?\nBlue") and "said no: it is late" in refusal


def test_a_retried_reply_is_void_and_unknown_events_are_skipped(neovim):
    nvim = neovim()
    nvim.command("chat")
    for event in (
        {"type": "text", "text": "void"},
        {"type": "retrying", "text": "Trying again"},
        {"type": "from the future"},
        {"type": "text", "text": "![x](http://example.invalid/x.png)\0"},
    ):
        nvim.lua("require('lsp-agent.handlers').of('')['lspAgent/event'](nil, ...)", {"task": "t", "event": event})
    nvim.until(lambda: nvim.panel.startswith("![x](http://example.invalid/x.png)"))


def test_a_nul_from_the_model_is_shown(project, neovim):
    project.model.script[:] = [call("Grep", pattern="a\0b")]
    nvim = neovim()
    nvim.command("ask Go")
    nvim.shows("▸ Grep a␀b")
