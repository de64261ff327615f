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
    box, first_line = code.bar("1 of 2"), code.editor.get_by_text("row 00")
    code.until(lambda: box.bounding_box()["y"] < first_line.bounding_box()["y"], True)


def test_a_hunk_ends_with_its_function_and_says_which_lines_it_takes(code):
    text = "def first():\n    a = 1\n    b = 0\n    return a + b + 2\n\n\ndef second():\n    return 3\n"
    code.open("near.py", text)
    code.chat("Add ten.", *(edit("near.py", digit, f"1{digit}") for digit in "123"))
    expect(code.lens("Accept")).to_have_text(["Accept lines 2–4", "Accept"])
    code.lens("Accept lines").click()
    code.shows(text.replace("1", "11").replace("2", "12"))
    code.sees(code.lens("1 of 1"))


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


def shows_red_verdict(code):
    word = code.page.locator(".review-widget strong span:visible", has_text="Adds")
    code.sees(word)
    red, green, blue = map(int, re.findall(r"\d+", word.evaluate("word => getComputedStyle(word).backgroundColor"))[:3])
    assert red > 2 * max(green, blue)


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
    code.sees(code.lens("Accept anyway"))
    shows_red_verdict(code)
    code.screenshot("errors")
    code.lens("Adds 2 errors").click()
    code.picker.get_by_text("user.py:3").click()
    expect(code.page.locator(".tab.active")).to_contain_text("user.py")
    expect(code.status).to_contain_text("Ln 3,")
    code.click("rates.py:2")
    expect(code.page.locator(".tab.active")).to_contain_text("rates.py (proposed)")
    expect(code.status).to_contain_text("Ln 2,")
    shows_red_verdict(code)
    code.screenshot("errors-in-diff")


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


def test_an_undo_that_takes_back_only_part_says_so_and_names_the_files(code):
    code.project.write({"one.txt": "a\n", "two.txt": "a\n"})
    code.chat("Change both.", edit("one.txt", "a", "b") + edit("two.txt", "a", "b"))
    code.click("Accept all")
    expect(code.panel.locator(".proposal")).to_have_count(0)
    code.project.write({"two.txt": "a\n"})  # as a stash would
    code.command("lsp-agent: Undo Last Change")
    expect(code.toasts).to_contain_text(re.compile(r"Undid part of “Change both.”.*one\.txt.*not take back two\.txt"))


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
