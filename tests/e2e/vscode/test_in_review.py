"""What a review shows, at a laptop's width with Explorer and the chat open."""

import os
import re

from playwright.sync_api import expect

from tests.support.model import bash, edit, held, patch, say, write
from tests.support.texts import numbered_lines

ROWS = numbered_lines(30)
THREE = [edit("three.txt", f"row {row}", f"row {row}!") for row in ("02", "11", "20")]
COLOURS = "words => new Set(words.map(word => getComputedStyle(word).color)).size"


def test_every_added_line_can_be_read_in_place_at_any_width(code):
    long = "    return sum(item.cents * item.quantity for item in items if item.quantity > 0) + fee"
    added = [
        '    """The <b>total</b>, in `cents`: [what](command:x) $(check) each *item* costs, with the fee."""',
        *(f"    fee += {step}" for step in range(14)),
        f'    assert fee, "{"x" * 120}"',
    ]
    code.open("long.py", f"def total(items, fee):\n{long}\n")
    code.chat("Add fees.", edit("long.py", "fee):\n", "fee):\n" + "".join(f"{line}\n" for line in added)))
    code.until(code.new_rows, added)
    assert code.editor.locator(".review-widget code span").evaluate_all(COLOURS) >= 4
    code.screenshot("rows")
    with code.window_size(1000, 1000):
        code.until(code.new_rows, added)
        code.go_to(1)
        code.press("Alt+z")  # word wrap
        expect(code.editor.locator(".view-line")).not_to_have_count(3)
        code.until(code.new_rows, added)
        code.page.keyboard.type("# mine\n")
        expect(code.editor.locator(".line-numbers.active-line-number")).to_have_text("2")
        code.until(code.new_rows, added)
    expect(code.page.locator(".part.panel")).to_be_hidden()  # VS Code's list of comments
    code.bar("1 of 1").get_by_label("Accept Hunk").click()
    expect(code.editor.locator(".review-widget")).to_have_count(0)
    code.command("File: Save")
    wanted = "\n".join(["# mine", "def total(items, fee):", *added, long, ""])
    code.until(lambda: code.project.read("long.py"), wanted)


def test_lines_added_at_the_top_and_words_changed_far_to_the_right_get_rows(code):
    far = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
    code.open("far.txt", f"{numbered_lines(8)}{far} old\n" + "more\n" * 60)
    code.chat("Go.", edit("far.txt", "row 00", "top\nrow 00") + edit("far.txt", " old", " new"))
    code.until(code.new_rows, ["top", f"{far} new"])
    assert code.bar("1 of 2").bounding_box()["y"] < code.editor.get_by_text("row 00").bounding_box()["y"]


def test_two_proposals_on_one_line_are_drawn_apart_and_counted_together(code):
    code.open("twice.txt", f'title = "Order"\n{ROWS}')
    changes = [('"Order"', '"Invoice"'), ('"Order"', '"Receipt"')]
    for count, (old, new) in enumerate(changes, 1):
        code.chat("Rename it.", edit("twice.txt", old, new))
        expect(code.status).to_contain_text(f"{count} hunk")
        code.settle()
        code.focus_chat("lsp-agent: New Conversation")
    expect(code.status).to_contain_text("2 hunks in 2 proposals")
    code.until(lambda: sorted(code.new_rows()), ['title = "Invoice"', 'title = "Receipt"'])
    assert code.new_words() == []
    code.screenshot("two-proposals")
    code.bar("1 of 2").get_by_label("Reject Hunk").click()
    code.chat("And a row.", edit("twice.txt", "row 20", "row twenty"))
    expect(code.lens("2 of 2")).to_be_visible()
    code.settle()
    code.page.locator(".editor-actions").get_by_label("Accept File").click()
    expect(code.status).not_to_contain_text("hunk")
    expect(code.editor).to_contain_text(re.compile(r'"Invoice".*row\stwenty'))


def test_a_second_edit_of_the_same_lines_refines_the_first(code):
    code.open("again.txt", 'title = "Order"\n')
    code.chat("Rename it.", edit("again.txt", '"Order"', '"Invoice"'))
    expect(code.status).to_contain_text("1 hunk")
    code.settle()
    code.model.script[:] = [say('```\ntitle = "Final invoice"\n```')]
    code.go_to(1)
    code.command("lsp-agent: Refactor")
    code.until(lambda: any("Final" in text for text in code.new_rows() + code.new_words()), True)
    code.settle()
    expect(code.status).to_contain_text("1 hunk")
    code.click("Accept all")
    code.shows('title = "Final invoice"\n')
    expect(code.status).not_to_contain_text("hunk")


def test_accepting_moves_on_and_a_double_click_accepts_once(code):
    code.open("three.txt", ROWS)
    code.chat("Shout.", *THREE)
    expect(code.lens("of 3")).to_have_text(["1 of 3", "2 of 3", "3 of 3"])
    expect(code.page.locator(".explorer-folders-view [aria-label*='3 hunks to review']")).to_be_visible()
    code.settle()
    code.lens("Accept").first.dblclick()
    expect(code.status).to_contain_text("Ln 12,")
    code.press("ArrowUp", "Alt+a", "n")  # the nearest hunk
    expect(code.status).to_contain_text("Ln 21,")
    code.press("Alt+a", "y")
    expect(code.status).not_to_contain_text("hunk")
    code.shows(ROWS.replace("02", "02!").replace("20", "20!"))
    expect(code.toasts.locator(".codicon-warning")).to_have_count(0)


def test_a_diff_settles_single_hunks_by_button_and_by_key_and_labels_whole_files(code):
    code.open("three.txt", ROWS)
    code.project.write({"gone.txt": "old\n"})
    code.chat("Shout.", *THREE)
    expect(code.status).to_contain_text("3 hunks")
    code.settle()
    code.page.locator(".editor-actions").get_by_label("Compare File").click()
    code.sees(code.bar("2 of 3"))
    code.screenshot("diff-hunks")
    code.bar("2 of 3").get_by_label("Reject Hunk").click()
    code.sees(code.bar("2 of 2"))
    expect(code.status).to_contain_text("Ln 21,")
    code.press("Alt+a", "k")
    expect(code.status).to_contain_text("Ln 3,")
    code.press("Alt+a", "y")
    code.sees(code.bar("1 of 1"))
    code.press("Alt+a", "n")
    expect(code.page.locator(".tab")).to_have_count(1)
    code.shows(ROWS.replace("02", "02!"))

    code.chat("Swap.", write("fresh.txt", "new\n") + patch("*** Delete File: gone.txt\n"))
    code.click("Review 2 files")
    code.sees(code.bar("New file"))
    code.sees(code.bar("Deleted file"))
    code.screenshot("diff-files")


def test_a_verdict_with_errors_is_red_and_leads_to_each(code):
    code.project.write({"user.py": "from rates import rate\n\nprint(rate(1))\n"})
    code.open("rates.py", "def rate(hours: int) -> int:\n    return hours\n")
    code.chat(
        "Add a bonus.",
        edit("rates.py", "int) -> int:\n    return hours", "int, bonus: int) -> int:\n    return hours + bonnus"),
    )
    expect(code.ours).to_contain_text("Adds 2 errors")
    expect(code.ours).to_have_class(re.compile("error-kind"))
    code.sees(code.editor.locator(".review-widget").get_by_text("bonnus").last)
    code.screenshot("errors")
    code.lens("Adds 2 errors").click()
    code.picker.get_by_text("user.py:3").click()
    expect(code.page.locator(".tab.active")).to_contain_text("user.py")
    expect(code.status).to_contain_text("Ln 3,")
    code.click("rates.py:2")
    expect(code.page.locator(".tab.active")).to_contain_text("rates.py (proposed)")
    expect(code.status).to_contain_text("Ln 2,")


def test_a_task_shows_its_progress_at_the_selection_and_stops_there(code):
    code.open("busy.txt", ROWS)
    code.model.script[:] = [slow := held(say("Never."))]
    code.go_to(5)
    code.command("lsp-agent: Explain")
    code.sees(code.lens("lsp-agent is working on this"))
    code.screenshot("progress")
    code.lens("Stop").click()
    expect(code.lens("working")).to_have_count(0)
    expect(code.turn).to_contain_text("Cancelled")
    slow.gate.set()


def test_a_long_addition_and_a_file_with_many_hunks_show_all_their_rows(code):
    added = [f"value_{row} = call(first, second, third, fourth, {row})" for row in range(200)]
    code.open("tall.txt", "start\n")
    code.chat("Add.", edit("tall.txt", "start\n", "start\n" + "\n".join(added) + "\n"))
    expect(code.editor.locator(".review-widget td:last-child")).to_have_text(added)
    code.click("Reject all")
    expect(code.status).not_to_contain_text("hunk")
    code.open("many.txt", "".join(f"old{row}\n" + "same\n" * 8 for row in range(60)))
    code.chat("Change.", edit("many.txt", "old", "new", replace_all=True))
    code.until(lambda: code.new_rows()[:1], ["new0"])
    code.go_to(1)
    code.press("Alt+a", "k")
    code.until(lambda: any(re.fullmatch(r"new5\d", row) for row in code.new_rows()), True)


def test_a_reject_is_taken_back_and_hunks_follow_a_rename(code):
    code.open("before.txt", ROWS)
    code.chat("Spell it.", edit("before.txt", "05", "five"))
    code.click("Reject all")
    code.until(code.new_words, [])
    code.toasts.get_by_role("button", name="Restore").click()
    code.until(code.new_words, ["five"])
    code.page.get_by_role("treeitem", name="before.txt").click()
    code.press("F2", "Control+a")
    code.page.keyboard.type("after.txt\n")
    expect(code.panel.locator(".file .name")).to_have_text("after.txt")
    code.lens("Accept").click()
    code.shows(ROWS.replace("05", "five"))
    code.command("lsp-agent: Undo Last Change")
    expect(code.toasts).to_contain_text("after.txt")


def test_a_change_with_no_lines_is_described_and_accepted(code):
    code.project.write({"tool.sh": "echo\n"})
    code.chat("Make it run.", bash("chmod +x tool.sh"))
    code.click("Allow")
    expect(code.panel.locator(".proposal .remark")).to_contain_text(re.compile("mode|executable", re.IGNORECASE))
    code.settle()
    code.click("tool.sh")
    code.sees(code.bar("1 of 1"))
    code.screenshot("mode")
    assert not os.access(code.project.root / "tool.sh", os.X_OK)
    code.bar("1 of 1").get_by_label("Accept Hunk").click()
    code.until(lambda: os.access(code.project.root / "tool.sh", os.X_OK), True)
