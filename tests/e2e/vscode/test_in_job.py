"""Whole jobs, such as a refactor while the user types in the same file."""

import threading

from playwright.sync_api import expect

from tests.support.model import bash, edit
from tests.support.relay import PATIENCE, or_real

BODY = """    found = []
    for number in numbers:
        if number % 2 == 0:
            found.append(number)
    return found
"""
SOURCE = f"LIMIT = 3\n\n\ndef evens(numbers: list[int]) -> list[int]:\n{BODY}"


def test_a_refactor_asks_nothing_and_keeps_the_typing(code):
    asked, typed = threading.Event(), threading.Event()
    reply, *rest = or_real(edit("evens.py", BODY, "    return [number for number in numbers if number % 2 == 0]\n"))

    def after_the_typing(request):
        asked.set()
        typed.wait(60)
        return reply(request) if callable(reply) else reply

    code.open("evens.py", SOURCE)
    code.model.script[:] = [after_the_typing, *rest]
    code.go_to(5)
    code.command("lsp-agent: Refactor")
    code.until(asked.is_set, True)
    code.go_to(1)
    code.page.keyboard.type("# while it thinks\n")
    typed.set()
    expect(code.status).to_contain_text("No new errors", timeout=PATIENCE * 1000)
    code.page.keyboard.type("# while I review\n")
    code.command("lsp-agent: Accept All")
    expect(code.status).not_to_contain_text("hunk")
    code.command("File: Save")
    code.until(
        lambda: code.project.read("evens.py").startswith("# while it thinks\n# while I review\nLIMIT = 3\n"), True
    )

    names = {}
    exec(text := code.project.read("evens.py"), names)
    assert BODY not in text and names["evens"]([1, 2, 3, 4]) == [2, 4]


def test_the_verdict_on_a_change_that_a_command_needed_stays_in_sight(code):
    code.open("rate.py", "RATE: int = 1\n")
    code.chat("Break it.", edit("rate.py", "1", "None"), bash("touch ran"))
    code.click("Allow")
    expect(code.turn).to_contain_text("1 hunk applied in rate.py (Adds 1 error")
