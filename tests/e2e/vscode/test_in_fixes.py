"""Errors that are underlined, and the ways to fix them."""

from playwright.sync_api import expect

from tests.support.model import edit


def test_with_no_python_extension_an_error_is_underlined_and_fixed(code):
    code.open("squiggle.py", "def double(number: int) -> int:\n    return numbr * 2\n")
    expect(code.editor.locator(".squiggly-error").first).to_be_visible()
    code.go_to(2)
    code.press("Control+ArrowRight", "Control+ArrowRight")
    fix = code.light_bulb("Fix: ")
    expect(fix).to_contain_text("numbr")
    code.screenshot("squiggle")
    code.model.script[:] = [edit("squiggle.py", "numbr", "number")]
    code.press("Enter")
    code.lens("Accept").click()
    expect(code.editor.locator(".squiggly-error")).to_have_count(0)


def test_fix_all_works_on_vs_codes_own_typescript_errors(code):
    code.open("count.ts", 'export const count: number = "one";\n')
    expect(code.editor.locator(".squiggly-error")).to_be_visible(timeout=60_000)
    code.model.script[:] = [edit("count.ts", '"one"', "1")]
    code.command("lsp-agent: Fix All in File")
    code.lens("Accept").click()
    code.shows("export const count: number = 1;\n")
    assert "Type 'string' is not assignable" in code.model.told


def test_fix_all_takes_the_editors_errors_where_no_checker_of_ours_has_any(code):
    code.open("page.css", "a {\n  colr: red;\n}\n")
    expect(code.editor.locator(".squiggly-warning")).to_be_visible()
    code.model.script[:] = [edit("page.css", "colr", "color")]
    code.command("lsp-agent: Fix All in File")
    code.until(code.new_words, ["color"])
    assert "page.css:2: Unknown property" in code.model.told


def test_a_quick_fix_gets_the_definitions_other_errors_and_no_constant_named_like_a_parameter(code):
    code.open("net.py", "retry = 3\n\n\ndef get(retry: int) -> int:\n    first = retry + unknwn\n    return frist\n")
    code.until(lambda: code.editor.locator(".squiggly-error").count() >= 2, True)
    code.go_to(5)
    code.model.script[:] = [edit("net.py", "unknwn\n    return frist", "1\n    return first")]
    code.command("lsp-agent: Fix Diagnostic")
    code.sees(code.lens("Fixes 2 errors"))
    request = code.model.requests[-1]["messages"][-1]["content"]
    assert "This line is wrong: `return frist`" in request and "retry = 3" not in request
