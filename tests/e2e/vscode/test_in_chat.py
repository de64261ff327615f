"""Reading and writing in the chat."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.cli.test_conversations import PNG
from tests.support.model import Turn, bash, call, edit, held, outside, say, write

SELECT = "paragraph => getSelection().setBaseAndExtent(paragraph.firstChild, 0, paragraph.firstChild, 5)"
LAST_LINE_SHOWS = "box => box.lastChild.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom"


def test_the_reply_to_a_steer_comes_under_it_and_its_retry_erases_no_answer(code):
    code.chat("Name a bird.", slow := held(say("A heron.")), Turn("Try again", status=503), say("A trout."))
    code.sees(code.turn.get_by_text("Waiting for"))
    expect(code.turn.locator(".clock")).to_have_text(re.compile(r"\d:\d\d"))
    code.say("And a fish.")
    expect(code.turn).to_contain_text("And a fish.")
    slow.gate.set()
    expect(code.turn.locator(".body > *")).to_have_text(["Name a bird.", "A heron.", "And a fish.", "A trout."])


def test_a_turn_that_is_left_keeps_its_stop_and_escape_works_outside_the_box(code):
    code.chat("Take your time.", call("Glob", pattern="*.none"), slow := held(say("Never.")))
    code.until(lambda: code.model.script, [])
    code.focus_chat("lsp-agent: New Conversation")
    code.sees(code.panel.get_by_label("Stop this task"))
    expect(code.panel.locator(".welcome")).to_be_visible()
    expect(code.turn.get_by_text("Glob")).to_be_hidden()
    code.screenshot("left")
    code.click("Open")
    code.sees(code.turn.get_by_text("Glob"))
    expect(code.panel.locator(".turn")).to_have_count(1)
    code.turn.locator(".said").click()
    code.press("Escape")
    expect(code.turn).to_contain_text("Cancelled")
    slow.gate.set()


def test_a_typed_message_answers_a_question_with_a_no(code):
    code.chat("Make a folder.", bash("mkdir ../typed"), say("I will not."))
    expect(code.panel.locator(".question")).to_be_visible()
    code.say("Use the one that is there.")
    expect(code.turn).to_contain_text("I will not.")
    assert "Use the one that is there." in code.model.results[-1]
    assert not (code.project.root.parent / "typed").exists()


def test_files_and_addresses_are_links_and_code_can_be_copied_and_inserted(code):
    code.project.write({"lib/linked.txt": "one\ntwo\nthree\n"})
    table = "| a | b |\n|:--|--:|\n| a long cell | another long cell |\n| 1 | 2 |"
    answer = f"See `lib/linked.txt:3`, not absent.txt, and {code.model.url}/page.\n\n```\nsnippet\n```\n\n{table}"
    code.chat("Where?", call("Read", file_path="lib/linked.txt"), say(answer))
    links = code.turn.locator("a[href]")
    expect(links).to_have_text(["lib/linked.txt", "lib/linked.txt:3", f"{code.model.url}/page"])
    expect(code.turn.get_by_role("cell", name="2", exact=True)).to_have_css("text-align", "right")
    links.nth(1).click()
    expect(code.page.locator(".tab.active")).to_contain_text("linked.txt")
    expect(code.status).to_contain_text("Ln 3,")
    code.turn.locator(".markdown pre").hover()
    code.screenshot("links")
    code.click("Insert at the cursor")
    code.shows("one\ntwo\nsnippet\nthree\n")
    code.click("Copy")
    code.until(lambda: code.page.evaluate("navigator.clipboard.readText()"), "snippet\n")


def test_a_selection_survives_streaming(code):
    code.chat("Talk.", say("First words."))
    expect(code.turn).to_contain_text("First words.")
    code.settle()
    # The scripted model sends each reply at once, so the pieces of a slow one are given to the panel as events.
    stream = """text => window.dispatchEvent(new MessageEvent("message", {
      data: {kind: "event", task: "slow", standing: "own", at: Date.now(), event: {type: "text", text}}}))"""
    body = code.panel.locator("body")
    body.evaluate(f"(_, text) => ({stream})(text)", "Hello there")
    code.turn.get_by_text("Hello there").evaluate(SELECT)
    body.evaluate(f"(_, text) => ({stream})(text)", ", and **more**.\n\nThe end.")
    expect(code.turn).to_contain_text("The end.")
    assert body.evaluate("() => String(getSelection())") == "Hello"


def test_a_file_is_attached_and_up_recalls_a_message(code):
    code.project.write({"attached.txt": "the attached words\n"})
    code.click("Attach files")
    code.choose("attached.txt")
    expect(code.panel.locator(".chips")).to_contain_text("attached.txt")
    code.chat("Read it.", say("Read."))
    expect(code.turn).to_contain_text("Read.")
    assert "the attached words" in code.model.told
    code.message.press("ArrowUp")
    expect(code.message).to_have_value("Read it.")
    code.message.press("ArrowDown")
    expect(code.message).to_have_value("")


def test_a_failed_command_shows_its_status_and_the_end_of_its_output_and_an_edit_its_diff(code):
    code.project.write({"shown.txt": "before\n"})
    code.chat("Test it.", bash("mkdir -p ../out; seq 100; echo 1 failed; exit 3"), edit("shown.txt", "before", "after"))
    code.click("Allow")
    code.sees(code.turn.get_by_text("exit 3", exact=True))
    code.until(lambda: code.turn.locator("details[open] .output").evaluate(LAST_LINE_SHOWS), True)
    code.turn.locator("summary", has_text="+1").get_by_text("Edit").click()
    code.sees(code.turn.get_by_text("+after"))
    code.screenshot("tool-calls")


def test_a_stopped_turn_gives_back_the_steer_that_the_model_never_got(code):
    code.chat("Wait.", slow := held(say("Never.")))
    code.until(lambda: code.model.script, [])
    code.say("Too late.")
    expect(code.turn).to_contain_text("Too late.")
    code.press("Escape")
    expect(code.message).to_have_value("Too late.")
    expect(code.turn).not_to_contain_text("Too late.")
    slow.gate.set()


def test_an_error_has_buttons_and_retry_goes_on(code):
    code.chat("Hello?", Turn("Incorrect API key provided", status=401), say("Hello."))
    code.sees(code.turn.get_by_role("button", name="Set API Key"))
    code.screenshot("error")
    code.click("Retry")
    expect(code.panel.locator(".feed")).to_contain_text("Hello.")
    assert code.model.told.count("Hello?") == 1
    expect(code.panel.get_by_role("button", name="Retry")).to_be_hidden()
    code.chat("Again?", Turn("The model `scripted` does not exist", status=404))
    code.turn.get_by_role("button", name="Choose Model").click()
    code.sees(code.picker.get_by_text("In use"))


def test_a_published_page_is_served_again_through_the_windows_forwarding(code):
    code.project.write({"page.md": "# Still here\n"})
    code.chat("/publish page.md")
    link = code.turn.locator(".markdown a[href^=http]").first
    code.settle()
    before = code.server_pid()
    code.command("lsp-agent: Restart Server")
    code.until(lambda: code.server_pid() not in (None, before), True)
    with code.page.context.expect_page() as opened:
        link.click()
    with opened.value as tab:
        expect(tab.frame_locator("iframe").get_by_role("heading")).to_have_text("Still here")
        assert urlsplit(tab.url).port == urlsplit(code.page.url).port


def test_the_log_has_the_servers_entries(code):
    code.chat("Log this.", say("Logged."))
    expect(code.turn).to_contain_text("Logged.")
    code.command("lsp-agent: Show Log")
    expect(code.page.locator(".part.panel")).to_contain_text("lsp_agent")
    code.screenshot("log")


def test_a_reloaded_window_shows_the_same_conversation_and_the_unsent_draft(code):
    code.project.write({"kept.txt": "a\n", "shot.png": PNG})
    first = held(bash("mkdir -p made; echo failing; exit 2") + edit("kept.txt", "a", "b"))
    first.usage = (32_000, 10)
    code.click("Attach files")
    code.choose("shot.png")
    expect(code.panel.locator(".chips")).to_contain_text("shot.png")
    code.chat("Try it.", first, say("It failed."))
    code.until(lambda: len(code.model.script), 1)
    code.say("And tell me.")
    expect(code.turn).to_contain_text("And tell me.")
    first.gate.set()
    code.click("Allow")
    code.finished("It failed.")
    code.chat("Run it.", say("So far so good.") + outside("echo $((6 * 7)); touch made.txt; sleep 600"))
    code.click("Allow")
    expect(code.turn.locator("details[open] .output")).to_contain_text("42")
    code.click("Stop")
    code.finished("Cancelled")
    expect(code.panel.locator(".tools")).to_contain_text(re.compile(r"\d+%"))
    feed = code.panel.locator(".feed")
    for part in ("shot.png", "exit 2", "Yes, once", "And tell me.", "So far so good.", "42", "applied in kept.txt"):
        expect(feed).to_contain_text(part, use_inner_text=True)
    live = feed.inner_text()
    code.reload(draft="Not sent yet")
    code.until(feed.inner_text, live)
    expect(code.message).to_have_value("Not sent yet")


def test_a_turn_that_died_in_a_crash_has_ended_when_it_is_opened_again(code):
    code.chat("Take a while.", slow := held(say("Never.")))
    code.until(lambda: code.model.script, [])
    code.crash_server()
    slow.gate.set()
    code.finished("The server stopped")
    code.focus_chat("lsp-agent: New Conversation")
    code.command("lsp-agent: Resume a Conversation…")
    code.choose("Take a while.")
    code.sees(code.panel.get_by_text("This turn did not finish"))
    expect(code.panel.locator(".codicon-loading")).to_have_count(0)


def test_the_everyday_commands(code):
    code.chat("/init", write("AGENTS.md", "Run make.\n"))
    code.sees(code.panel.get_by_role("button", name="AGENTS.md", exact=True))
    code.finished("Done.")
    for line, shown in (("/diff", "+Run make."), ("/context", "tokens"), ("/permissions", "not trusted")):
        code.chat(line)
        expect(code.turn.locator(".said")).to_have_text(line)
        code.finished(shown)
        code.sees(code.turn.get_by_text(shown).first)
        code.screenshot(line[1:] + "-command")
    code.chat("/login returns 500, why?", say("A bug."))
    code.finished("A bug.")
    code.chat("/clear")
    code.sees(code.panel.get_by_text("What should change?"))


def test_a_user_who_is_away_is_told_of_a_question_and_of_a_long_turns_end(code):
    code.chat("/settings bell_after 0.001")
    code.finished("bell_after = 0.001")
    try:
        with code.away():
            code.chat("Make it.", outside("mkdir awaited"), say("Made."))
            code.toasts.get_by_role("button", name="Allow").click()
            code.sees(code.toasts.get_by_text("The task is finished."))
    finally:
        code.chat("/settings bell_after 0")
        code.finished(re.compile(r"bell_after = 0(?!\.001)"))


def test_rewind_takes_a_turn_off_the_screen_and_gives_its_prompt_back(code):
    for prompt, answer in (("One?", "First."), ("Two?", "Second.")):
        code.chat(prompt, say(answer))
        expect(code.turn).to_contain_text(answer)
    code.chat("/rewind")
    code.panel.locator(".question").get_by_role("button", name="Two?").click()
    expect(code.message).to_have_value("Two?")
    expect(code.panel.locator(".feed")).not_to_contain_text("Second.")
    expect(code.panel.locator(".feed")).to_contain_text("First.")
