"""Whole jobs, such as a refactor while the user types in the same file."""

import threading

from playwright.sync_api import expect

from tests.support.model import bash, call, edit, say
from tests.support.relay import TIMEOUT, or_real

BODY = """    found = []
    for number in numbers:
        if number % 2 == 0:
            found.append(number)
    return found
"""
SOURCE = f"LIMIT = 3\n\n\ndef evens(numbers: list[int]) -> list[int]:\n{BODY}"
PRICES = """def total(prices: list[int]) -> int:
    return sum(prices)


def average(prices: list[int]) -> float:
    return total(prices) / len(prices)


def discounted(price: int, percent: int) -> int:
    return price - price * percent // 10
"""
PRICE_TESTS = """from prices import average, discounted, total


def test_total():
    assert total([100, 250]) == 350


def test_average():
    assert average([100, 300]) == 200


def test_average_of_nothing():
    assert average([]) == 0


def test_discount():
    assert discounted(200, 15) == 170
"""
SHOP = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "tests/test_prices.py": PRICE_TESTS,
}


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
    expect(code.status).to_contain_text("No new errors", timeout=TIMEOUT * 1000)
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
    code.chat("Break it.", edit("rate.py", "1", "missing"), call("Bash", command="touch ran", outside=True))
    code.click("Allow")
    expect(code.turn).to_contain_text("1 hunk applied in rate.py. Adds 1 error")


def test_in_a_trusted_project_editing_testing_and_formatting_asks_nothing_and_touches_no_file(code):
    code.project.write(SHOP)
    code.open("prices.py", PRICES)
    before = code.project.tree()
    guard = '''    """The mean price, or zero for an empty order."""\n    if not prices: return 0.0\n'''
    with code.trusted_project():
        code.chat(
            "Make the tests pass.",
            edit("prices.py", "-> float:\n", f"-> float:\n{guard}"),
            bash("pytest -q --tb=line"),
            edit("prices.py", "// 10", "// 100"),
            bash("ruff format prices.py"),
            say("`average` divided by zero on an empty order, and `discounted` took ten times too much off."),
        )
        expect(code.ours).to_contain_text("4 tests pass", timeout=90_000)
        code.settle()
    assert "1 failed, 3 passed" in code.model.results[1]
    expect(code.turn.locator(".question, .codicon-reply")).to_have_count(0)
    assert code.project.tree() == before
    formatted = [guard.splitlines()[0], "    if not prices:", "        return 0.0"]
    code.until(code.new_rows, formatted)
    code.sees(code.lens("4 tests pass").first)
    code.screenshot("tested")
    code.click("Accept all")
    code.shows(PRICES.replace("-> float:\n", "\n".join(["-> float:", *formatted, ""])).replace("// 10", "// 100"))


def test_a_broken_test_leads_to_its_output(code):
    code.project.write(SHOP)
    code.open("prices.py", PRICES)
    with code.trusted_project():
        code.chat("Add a fee.", edit("prices.py", "sum(prices)", "sum(prices) + 1"))
        expect(code.ours).to_contain_text("Breaks 2 tests", timeout=90_000)
        code.settle()
    code.sees(code.editor.locator(".review-widget strong").get_by_text("Breaks"))
    code.screenshot("broken")
    code.ours.click()
    code.picker.get_by_text("test_prices.py::test_total").click()
    expect(code.page.locator(".tab.active")).to_contain_text("test_total (output)")
    expect(code.editor).to_contain_text("351")


def test_check_my_changes_judges_the_users_own_edit(code):
    code.open("mine.py", "count: int = 1\n")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        code.project.git(*step)
    code.go_to(2)
    code.page.keyboard.type("print(cuont)\n")
    code.command("lsp-agent: Check My Changes")
    code.finished("Adds 1 error")
    code.sees(code.turn.get_by_role("link", name="mine.py:2"))
    code.chat("/check")
    expect(code.turn.locator(".said")).to_have_text("/check")
    code.sees(code.turn.get_by_role("link", name="mine.py:2"))
