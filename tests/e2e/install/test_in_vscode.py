"""A fresh VS Code with no lsp-agent, from installing the .vsix to an accepted fix."""

import fcntl
import json
import os
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.e2e.install.new_user import KEY, give_uv, make_new
from tests.e2e.vscode.workbench import opened
from tests.support.model import Turn, edit, say

INSTALLING = 300_000
FIX = edit("receipt.py", "+ order_number", "+ str(order_number)")


@pytest.fixture
def code(project):
    make_new(project)
    workspace = project.home / "new.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(project.root)}]}))
    with opened(project, workspace, os.environ["VSIX"], configured=False) as window:
        try:
            yield window
        finally:
            window.screenshot("first-run-end")


def test_from_the_vsix_to_an_accepted_fix(code):
    """One window goes through it all, since a window and an install each take long."""
    install_the_server(code)
    choose_a_model(code)
    trust_the_project(code)
    accept_the_examples_fix(code)
    replace_a_refused_key(code)
    use_it_in_a_terminal(code)
    update_with_the_extension(code)
    name_a_server_of_another_version(code)


def step(code, name):
    return code.page.locator(f".getting-started-step[data-step-id$='#{name}']")


def begin_step(code, name, button):
    if "expanded" not in step(code, name).get_attribute("class"):
        step(code, name).locator(".step-title").click()
    step(code, name).get_by_role("button", name=button).click()


def finish_step(code, name, timeout=20_000):
    expect(step(code, name).locator(".codicon.complete")).to_be_visible(timeout=timeout)


def answer(code, title, text):
    expect(code.picker).to_contain_text(title)
    code.picker.locator(".quick-input-box input").fill(text)
    code.press("Enter")


def toast_button(code, name):
    return code.toasts.get_by_role("button", name=name, exact=True)


@contextmanager
def another_window_installing(code):
    """Holds an install up, so that its progress can be seen however quick it is."""
    folder = code.project.home / "code/User/globalStorage/lsp-agent.lsp-agent/server"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "ab") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield


def install_the_server(code):
    expect(code.toasts).to_contain_text("The server is not installed yet")
    expect(step(code, "install")).to_be_visible()
    code.screenshot("first-run")
    toast_button(code, "Install").click()
    expect(code.toasts).to_contain_text(re.compile("Neither uv nor a suitable Python was found.*apt install"))
    code.screenshot("first-run-no-python")
    give_uv(code.project)
    with another_window_installing(code):
        toast_button(code, "Try Again").click()
        expect(code.toasts).to_contain_text("Installing the server: Waiting for another window", timeout=60_000)
        code.screenshot("first-run-progress")
    finish_step(code, "install", INSTALLING)


def choose_a_model(code):
    begin_step(code, "model", "Set Up Model")
    expect(code.picker).to_contain_text("A small model on this machine")
    code.screenshot("first-run-providers")
    code.choose("openai-compatible")
    answer(code, "Its address", code.model.url)
    answer(code, "The model's id", "scripted")
    expect(code.picker).to_contain_text("The API key for")
    before = code.server_pid()
    answer(code, "The API key for", KEY)
    code.until(lambda: code.server_pid() not in (None, before), True)
    finish_step(code, "model")


def trust_the_project(code):
    begin_step(code, "trust", "Trust This Project")
    dialog = code.page.locator(".monaco-dialog-box")
    expect(dialog).to_contain_text(f"Trust {code.project.root}?")
    code.screenshot("first-run-trust")
    dialog.get_by_role("button", name="Trust").click()
    finish_step(code, "trust")


def accept_the_examples_fix(code):
    code.model.script[:] = [FIX]
    begin_step(code, "fix", "Fix an Example")
    expect(code.ours).to_contain_text("Fixes 1 error, adds none", timeout=60_000)
    code.screenshot("first-run-fix")
    code.lens("Accept").click()
    expect(code.editor).to_contain_text("str(order_number)")
    code.command("File: Save All Files")
    [example] = code.project.home.glob("code/User/globalStorage/*/example/receipt.py")
    code.until(lambda: "str(order_number)" in example.read_text(), True)
    assert code.model.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in (code.project.home / ".config/lsp-agent/config.toml").read_text()
    code.command("lsp-agent: Get Started")
    finish_step(code, "fix")
    code.screenshot("first-run-done")
    code.command("View: Close All Editors")


def replace_a_refused_key(code):
    code.command("lsp-agent: Ask")
    code.chat("Hello?", Turn("Incorrect API key provided", status=401), say("Hello."))
    expect(code.turn).to_contain_text("To give another key, run “lsp-agent: Set API Key…”.")
    code.screenshot("first-run-401")
    before = code.server_pid()
    code.click("Set API Key")
    expect(code.picker.locator(".monaco-list-row.focused")).to_contain_text("LSP_AGENT_API_KEY")
    code.press("Enter")
    answer(code, "The key for", "another-made-up-key")
    code.until(lambda: code.server_pid() not in (None, before), True)
    code.click("Retry")
    expect(code.panel.locator(".feed")).to_contain_text("Hello.")
    assert code.model.headers[-1]["Authorization"] == "Bearer another-made-up-key"


def use_it_in_a_terminal(code):
    code.trust()
    code.command("Terminal: Create New Terminal")
    expect(code.page.locator(".terminal.xterm.focus")).to_be_visible()
    code.page.keyboard.type("lsp-agent doctor > ~/report.txt\n")
    report = code.project.home / "report.txt"
    code.until(lambda: report.exists() and "openai-compatible/scripted" in report.read_text(), True)


def update_with_the_extension(code):
    """Under another name, the installed build is what an earlier extension would have left."""
    [ready] = code.project.home.glob("code/User/globalStorage/*/server/*/ready")
    earlier = ready.parent.rename(ready.parent.with_name("earlier"))
    (link := earlier.parent / "bin/lsp-agent").unlink()
    link.symlink_to(earlier / "bin/lsp-agent")
    before = code.server_pid()
    with another_window_installing(code):
        code.command("lsp-agent: Restart Server")
        expect(code.toasts).to_contain_text("Updating the server")
    expect(code.toasts.get_by_text("Updating the server")).to_be_hidden(timeout=INSTALLING)
    code.until(lambda: code.server_pid() not in (None, before), True)
    assert ready.exists() and link.resolve() == ready.with_name("bin") / "lsp-agent"


def name_a_server_of_another_version(code):
    [python] = code.project.home.glob("code/User/globalStorage/*/server/????????/bin/python")
    start = "import lsp_agent.version as v; v.VERSION = '0.0.9'; from lsp_agent.cli.main import main; main()"
    (old := code.project.home / "old agent").write_text(f'#!/bin/sh\nexec "{python}" -c "{start}" "$@"\n')
    old.chmod(0o755)
    code.command("lsp-agent: Set Server Path…")
    answer(code, "The path of the lsp-agent program", "~/old agent")
    expect(code.toasts).to_contain_text("old agent is version 0.0.9, and this extension is for")
    code.screenshot("first-run-version")
    assert json.loads(code.settings_file.read_text()) == {"lspAgent.serverPath": "~/old agent"}
    before = code.server_pid()
    toast_button(code, "Install").click()
    code.until(lambda: "serverPath" in code.settings_file.read_text(), False)
    code.until(lambda: code.server_pid() not in (None, before), True)
    code.chat("Anyone?", Turn("no such model", status=404))
    code.click("Open Settings")
    expect(code.page.locator(".settings-editor")).to_contain_text("Base Url")
