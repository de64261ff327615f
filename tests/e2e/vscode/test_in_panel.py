"""The chat panel, questions, keys and settings."""

import re

from playwright.sync_api import expect

from tests.support.model import bash, call, held, say, write

COPY = """async text => {
  const canvas = new OffscreenCanvas(8, 8);
  canvas.getContext("2d");
  const both = {"image/png": await canvas.convertToBlob(), "text/plain": new Blob([text], {type: "text/plain"})};
  await navigator.clipboard.write([new ClipboardItem(both)]);
}"""


def test_hostile_markdown_is_shown_as_text(code):
    tag = f'<img src="{code.model.url}/leak" onerror="document.body.remove()">'
    lines = [tag, "<script>document.body.remove()</script>", "[run](command:workbench.action.closeWindow)"]
    answer = "\n\n".join([*lines, f"![pixel]({code.model.url}/leak)", f"```html\n{tag}\n```", "**End**"])
    code.chat(tag, call("Read", file_path=tag), say(answer))
    expect(code.turn.locator("strong")).to_have_text("End")
    for line in lines:
        expect(code.turn.locator(".markdown")).to_contain_text(line)
    expect(code.panel.locator(".feed :is(img, script, a[href^=command])")).to_have_count(0)
    assert not [url for url in code.requested if url.endswith("/leak")]


def test_completion_a_pasted_image_and_steering(code):
    code.project.write({"tax.py": "def tax_rate():\n    return 17\n"})
    code.model.script[:] = [slow := held(call("Glob", pattern="*.py")), say("Both done.")]
    code.screenshot("welcome")
    code.message.press_sequentially("See @tax.")
    expect(code.panel.get_by_role("option")).to_contain_text(["@tax.py"])
    code.screenshot("completion")
    code.message.press("Tab")
    code.page.evaluate(COPY, "and this table")
    code.message.press("Control+v")
    expect(code.panel.locator(".chips")).to_contain_text("image.png")
    expect(code.message).to_have_value("See @tax.py and this table")
    code.message.press("Enter")
    code.until(lambda: len(code.model.script), 1)
    code.say("Also this.")
    expect(code.turn).to_contain_text("Also this.")
    slow.gate.set()
    expect(code.turn).to_contain_text("Both done.")
    assert all(part in code.model.told for part in ("return 17", "image/png", "Also this."))


def test_a_command_shows_its_output_while_it_runs_and_can_be_stopped(code):
    code.chat("Run it.", bash("mkdir -p out; echo $((6 * 7)); sleep 60"))
    code.click("Allow")
    expect(code.turn.locator("details[open] .output")).to_contain_text("42")
    code.screenshot("running")
    code.click("Stop")
    expect(code.turn).to_contain_text("Cancelled")


def test_a_crash_in_the_middle_of_a_question_ends_the_turn_and_the_chat_goes_on(code):
    code.chat("Make a folder.", bash("mkdir never"))
    expect(code.panel.locator(".question")).to_be_visible()
    code.crash_server()
    expect(code.turn).to_contain_text("The server stopped")
    expect(code.panel.locator(".question, .problem .note")).to_have_count(0)
    code.chat("Go on.", say("Going on."))
    expect(code.turn).to_contain_text("Going on.")
    assert "Make a folder." in code.model.told and not (code.project.root / "never").exists()


def test_todos_a_plan_and_questions_with_several_answers_or_the_users_own(code):
    todos = [{"content": "Look", "status": "completed"}, {"content": "Plan", "status": "in_progress"}]
    several = {"question": "Which formats?", "options": ["CSV", "JSON", "XML"], "multiSelect": True}
    code.chat(
        "Add an export.",
        call("EnterPlanMode") + call("TodoWrite", todos=todos),
        call("AskUserQuestion", questions=[several, {"question": "Called what?", "options": ["dump"]}]),
        call("ExitPlanMode", plan="## Export\n\n1. Add `export()`.\n2. Test it."),
        say("Understood."),
    )
    expect(code.turn.locator(".todos .in_progress")).to_have_text("Plan")
    for option in ("CSV", "XML"):
        code.panel.get_by_label(option).check()
    code.screenshot("choices")
    code.click("Submit")
    expect(code.panel.locator(".question")).to_contain_text("Called what?")
    code.say("save_as")
    expect(code.panel.locator(".question h2")).to_have_text("Export")
    code.screenshot("plan")
    code.say("Too big.")
    expect(code.turn).to_contain_text("Understood.")
    expect(code.turn.get_by_role("heading", name="Export")).to_be_visible()
    answers, verdict = code.model.results[-2:]
    assert "CSV\nXML" in answers and "save_as" in answers and "did not approve" in verdict and "Too big." in verdict


def test_commands_come_from_the_server_and_so_does_a_shell_line(code):
    code.chat("!echo $((6 * 7))")
    expect(code.turn).to_contain_text("42")
    expect(code.panel.get_by_label("Stop")).to_be_hidden()
    code.message.press_sequentially("/hel")
    expect(code.panel.get_by_role("option")).to_contain_text(["/help"])
    code.press("Enter")
    expect(code.message).to_have_value("/help ")
    code.press("Enter")
    expect(code.turn).to_contain_text("/resume")


def test_with_the_panel_hidden_a_question_takes_no_focus(code):
    code.open("notes.txt", "\n")
    code.chat("Make it.", slow := held(call("Bash", command="mkdir made", outside=True)), say("Made."))
    code.hide_chat()
    code.go_to(1)
    slow.gate.set()
    expect(code.toasts).to_contain_text("mkdir made")
    code.page.keyboard.type("still ")
    code.screenshot("notification")
    code.toasts.get_by_role("button", name="Allow").click()
    code.go_to(2)
    expect(code.turn).to_contain_text("Made.")
    code.page.keyboard.type("typing")
    code.shows("still \ntyping")
    assert (code.project.root / "made").exists()


def test_a_notification_offers_no_yes_to_a_diff_that_it_cannot_show(code):
    code.chat(
        "Run it.",
        slow := held(write("unseen.sh", "echo unseen\n")),
        call("Bash", command="sh unseen.sh", outside=True),
        say("Not run."),
    )
    code.hide_chat()
    slow.gate.set()
    expect(code.toasts).to_contain_text("sh unseen.sh")
    expect(code.toasts.get_by_role("button", name="Allow")).to_have_count(0)
    code.toasts.get_by_role("button", name="Show in Chat").click()
    expect(code.turn).to_contain_text("+echo unseen")
    code.panel.get_by_role("button", name="Deny", exact=True).click()
    expect(code.turn).to_contain_text("Not run.")


def test_model_mode_and_resume_are_quick_picks(code):
    code.chat("Name a bird.", say("A heron."))
    expect(code.turn).to_contain_text("A heron.")
    code.settle()
    code.focus_chat("lsp-agent: New Conversation")
    expect(code.turn).to_have_count(0)
    code.command("lsp-agent: Resume a Conversation…")
    row = code.picker.locator(".monaco-list-row", has_text="Name a bird.").first
    expect(row).to_contain_text(re.compile(r"\d:\d\d"))
    expect(row).not_to_contain_text(re.compile(r"[0-9a-f]{8}"))
    code.screenshot("history")
    row.click()
    expect(code.turn).to_contain_text("A heron.")
    code.command("lsp-agent: Choose Model…")
    expect(code.picker).to_contain_text("In use")
    expect(code.picker).to_contain_text("anthropic/")
    code.screenshot("models")
    code.choose("openai-compatible/scripted")
    expect(code.turn).to_contain_text("The model is openai-compatible/scripted")
    for mode in ("plan", "default"):
        code.command("lsp-agent: Choose Mode…")
        expect(
            code.picker.locator(".monaco-list-row", has_text="accept-edits").locator(".label-description")
        ).not_to_be_empty()
        code.choose(mode)
        expect(code.panel.get_by_title("Choose mode", exact=True)).to_have_text(mode)


def test_a_stored_key_reaches_the_model_and_even_a_trusted_workspaces_settings_reach_nothing(code):
    code.trust()
    before = code.server_pid()
    code.command("lsp-agent: Set API Key…")
    code.picker.locator("input[type=text]").fill("compatible")
    code.choose("Any OpenAI-compatible server")
    code.picker.locator("input[type=password]").fill("made-up")
    code.press("Enter")
    code.until(lambda: code.server_pid() not in (None, before), True)
    code.chat("Hello.", say("Hello to you."))
    expect(code.turn).to_contain_text("Hello to you.")
    assert code.model.headers[-1]["Authorization"] == "Bearer made-up"
    assert {request["model"] for request in code.model.requests} == {"scripted"}
    expect(code.panel.get_by_title("Choose mode", exact=True)).to_have_text("default")
    assert not (code.project.root / "planted.sh.ran").exists()


def test_a_missing_server_or_key_names_its_remedy(code):
    code.configure(serverPath="no-such-agent")
    expect(code.toasts).to_contain_text("no-such-agent was not found")
    code.command("Notifications: Clear All Notifications")
    code.chat("Keep these words.")
    expect(code.panel.get_by_role("button", name="Set Path")).to_be_visible()
    expect(code.message).to_have_value("Keep these words.")
    code.screenshot("missing")
    code.configure(model="anthropic/any")
    expect(code.panel.get_by_role("button", name="Set API Key")).to_be_visible()
    code.screenshot("no-key")
    code.configure()
    expect(code.panel.get_by_title("Choose model")).to_have_text("scripted")
    code.chat("Back?", say("Back again."))
    expect(code.turn).to_contain_text("Back again.")
