"""VS Code's own Undo and Redo, after an accept."""

from playwright.sync_api import expect

from tests.support.model import edit, write
from tests.support.texts import numbered_lines

ROWS = numbered_lines(20)


def test_one_editor_undo_reverses_one_accept(code):
    code.open("undo.txt", ROWS)
    code.chat("Spell them.", *(edit("undo.txt", f"row {row}", f"row {row}!") for row in ("01", "09", "18")))
    expect(code.lens("Accept")).to_have_count(3)
    code.lens("Accept").first.click()
    code.shows(first := ROWS.replace("01", "01!"))
    code.page.locator(".editor-actions").get_by_label("Accept File").click()
    code.shows(first.replace("09", "09!").replace("18", "18!"))
    code.until(code.new_words, [])
    code.go_to(1)
    code.press("Control+z")
    code.shows(first)
    code.press("Control+z")
    code.shows(ROWS)


def test_one_editor_undo_in_any_of_its_files_reverses_an_accept_and_redo_brings_it_back(code):
    code.project.write({"closed.txt": "x \r\ny\na"})
    code.open("shown.txt", "a\n")
    code.chat("Change all.", edit("shown.txt", "a", "b") + edit("closed.txt", "a", "b") + write("made.txt", "b\n"))
    expect(code.status).to_contain_text("3 hunks")

    def disk_has(letter):
        made = code.project.root / "made.txt"
        code.until(lambda: (code.project.read("closed.txt"), made.exists()), (f"x \r\ny\n{letter}", letter == "b"))

    code.click("Accept all")
    disk_has("b")
    expect(code.status).not_to_contain_text("hunk")
    code.go_to(1)
    code.press("Control+z")
    code.shows("a\n")
    disk_has("a")
    code.press("Control+Shift+z")
    code.shows("b\n")
    disk_has("b")
    expect(code.page.locator(".tab")).to_have_count(1)
    code.open("closed.txt")
    code.shows("x \ny\nb")
    code.go_to(1)
    code.press("Control+z")
    code.shows("x \ny\na")
    expect(code.toasts).to_contain_text("Also undone in made.txt, shown.txt.")
    code.open("shown.txt")
    code.shows("a\n")


def test_one_editor_undo_reverses_two_open_files_and_a_closed_one(code):
    code.project.write({"third.txt": "a\n"})
    code.open("first.txt", "a\n")
    code.open("second.txt", "a\n")
    code.chat("Change all.", *(edit(f"{name}.txt", "a", "b") for name in ("first", "second", "third")))
    expect(code.status).to_contain_text("3 hunks")
    code.click("Accept all")
    code.until(lambda: code.project.read("third.txt"), "b\n")
    code.go_to(1)
    code.press("Control+z")
    expect(code.toasts).to_contain_text("Also undone in third.txt.")
    assert code.project.read("third.txt") == "a\n"
    expect(code.page.locator(".tab.dirty")).to_have_count(0)
