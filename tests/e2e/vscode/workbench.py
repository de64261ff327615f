"""VS Code in a browser, with the packaged extension, used as a person would use it."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.project import eventually, require

LAPTOP = {"width": 1360, "height": 800}
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.autoClosingBrackets": "never",
    "editor.quickSuggestions": {"other": "off"},
    "editor.scrollBeyondLastLine": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "security.workspace.trust.banner": "never",
    "window.title": "${activeEditorShort}",
    "window.autoDetectColorScheme": True,
    "workbench.hover.delay": 600_000,  # or a tooltip under the resting pointer could cover a button
    "workbench.quickOpen.closeOnFocusLost": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
IN_SIGHT = """element => [...element.getClientRects()].every(({left, right, top, bottom}) =>
  [[left + 3, top + 4], [right - 3, bottom - 4]]
    .every(([x, y]) => element.contains(document.elementFromPoint(x, y))))"""
ROWS_IN_SIGHT = f"""rows => rows
  .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
  .map(row => [...row.querySelectorAll("span")].filter({IN_SIGHT}).map(word => word.textContent).join(""))
  .filter(Boolean)"""

STORED_STATE = """async () => {
  const done = request => new Promise(resolve => (request.onsuccess = () => resolve(request.result)));
  const values = [];
  for (const {name} of (await indexedDB.databases()).filter(({name}) => name.includes("state"))) {
    const database = await done(indexedDB.open(name));
    for (const store of database.objectStoreNames)
      values.push(await done(database.transaction(store).objectStore(store).getAll()));
    database.close();
  }
  return JSON.stringify(values);
}"""


@contextmanager
def started(project, workspace, vsix):
    """A window whose server is this checkout's, with the chat open."""
    with opened(project, workspace, vsix, configured=True) as code:
        code.command("lsp-agent: Ask")
        expect(code.panel.get_by_title("Choose model")).to_have_text("scripted", timeout=90_000)
        yield code


@contextmanager
def opened(project, workspace, vsix, *, configured):
    """The first window after the extension is installed."""
    program, data = Path(require("code-server")), project.home / "code"
    # Its own Node.js must come first, or no extension starts. The empty gallery keeps it off the network.
    env = {**project.env, "PATH": f"{program.parent}:{project.env['PATH']}", "EXTENSIONS_GALLERY": "{}"}
    # Extensions get the environment of the user's login shell.
    (project.home / ".profile").write_text(f"export PATH={shlex.quote(env['PATH'])}\n")
    command = [program, "--user-data-dir", data, "--extensions-dir", data / "extensions"]
    subprocess.run([*command, "--install-extension", vsix], env=env, check=True, capture_output=True, timeout=120)
    (data / "User").mkdir(exist_ok=True)
    (data / "User/settings.json").write_text(json.dumps(SETTINGS))
    quiet = ["--disable-telemetry", "--disable-update-check"]
    log = project.home / "code-server.log"
    with log.open("w") as output:
        serving = [*command, *quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"]
        server = subprocess.Popen(serving, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        with sync_playwright() as playwright:
            flags = ["--disable-gpu", "--disable-quic"]
            browser = playwright.chromium.launch(executable_path=require("chromium"), args=flags)
            page = browser.new_page(viewport=LAPTOP, color_scheme="dark")
            page.context.grant_permissions(["clipboard-read", "clipboard-write"])
            code = Workbench(page, project, workspace, data / "Machine/settings.json", server.pid)
            if configured:
                code.configure()
            address = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()), 60)[0]
            page.goto(f"{address}/?workspace={workspace.as_uri().removeprefix('file://')}", timeout=120_000)
            expect(code.status).to_contain_text("lsp-agent", timeout=90_000)
            yield code
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Workbench:
    def __init__(self, page, project, workspace, settings_file, pid):
        expect.set_options(timeout=20_000)
        self.page, self.project, self.model, self.pid = page, project, project.model, pid
        page.set_default_timeout(20_000)
        self.workspace, self.settings_file = workspace, settings_file
        self.lasting = set(project.root.iterdir())
        self.requested = []
        page.on("request", lambda request: self.requested.append(request.url))
        self.status = page.locator(".statusbar")
        self.ours = page.locator(".statusbar-item[id^='lsp-agent']")
        self.editor = page.locator(".editor-instance .monaco-editor").first
        self.toasts = page.locator(".notifications-toasts")
        self.picker = page.locator(".quick-input-widget")
        self.panel = page.frame_locator("iframe.webview[src*='lsp-agent']").frame_locator("#active-frame")
        self.message = self.panel.get_by_label("Message")
        self.turn = self.panel.locator(".turn").last

    def configure(self, **more):
        self.settings_file.parent.mkdir(parents=True, exist_ok=True)
        ours = {"serverPath": str(Path(sys.executable).with_name("lsp-agent")), **more}
        ours.setdefault("settings", {"bell_after": 0})  # or a slow test's notification could cover a button
        self.settings_file.write_text(json.dumps({f"lspAgent.{key}": value for key, value in ours.items()}))

    @contextmanager
    def another_folder(self, folder):
        before = self.workspace.read_text()
        workspace = json.loads(before)
        self.workspace.write_text(json.dumps({**workspace, "folders": [*workspace["folders"], {"path": str(folder)}]}))
        self.page.locator(".explorer-folders-view").hover()
        self.page.get_by_label("Collapse Folders in Explorer").click()  # or its row could be out of view
        expect(self.page.get_by_role("treeitem", name=folder.name, exact=True)).to_be_visible()
        yield
        self.workspace.write_text(before)

    @contextmanager
    def trusted_project(self):
        """Trusted by lsp-agent, which is apart from VS Code's own trust."""
        assert self.project.cli("trust").returncode == 0
        try:
            yield
        finally:
            assert self.project.cli("trust", "--revoke").returncode == 0

    @contextmanager
    def window_size(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        try:
            yield
        finally:
            self.page.set_viewport_size(LAPTOP)

    @contextmanager
    def away(self):
        """The user is in another program. A browser with no screen always has the focus, so it is told otherwise."""
        tell = """document.dispatchEvent(new Event("visibilitychange"))"""
        self.page.evaluate(f"() => {{ document.hasFocus = () => false; {tell} }}")
        try:
            yield
        finally:
            self.page.evaluate(f"() => {{ delete document.hasFocus; {tell} }}")

    def reload(self, draft):
        """Types a message without sending it, and reloads once VS Code has stored that and all before it."""
        self.message.fill(draft)
        self.until(lambda: draft in self.page.evaluate(STORED_STATE), True)
        self.page.reload(timeout=120_000)
        expect(self.panel.get_by_title("Choose model")).to_have_text("scripted", timeout=90_000)

    def choose(self, label):
        self.picker.locator(".monaco-list-row .label-name").get_by_text(label, exact=True).first.click()

    def quickly(self, label, prefix):
        self.page.locator(".command-center-center").first.click()
        expect(opening := self.picker.get_by_text("Show and Run Commands")).to_be_visible()
        self.picker.locator("input[type=text]").fill(prefix + label)
        expect(opening).to_be_hidden()  # that first list may have the label too, in a row that is about to change
        self.choose(label)

    def command(self, title):
        self.quickly(title, ">")

    def open(self, name, text=None, folder=None):
        if text is not None:
            self.project.write({name: text})
        self.quickly(name, f"{folder or self.project.root}/")
        expect(self.page.locator(".tab.active")).to_contain_text(name)
        # The editor takes the focus after its tab appears, and would get the keys of a message typed meanwhile.
        expect(self.page.locator(":is(.editor-instance, .notebookOverlay):focus-within")).not_to_have_count(0)

    def chat(self, line, *turns):
        expect(self.panel.get_by_label("Stop", exact=True)).to_be_hidden()  # or the line would steer the last turn
        self.model.script[:] = turns
        self.say(line)

    def say(self, line):
        self.message.fill(line)
        self.message.press("Enter")

    def hide_chat(self):
        self.command("View: Toggle Secondary Side Bar Visibility")
        expect(self.page.locator(".part.auxiliarybar")).to_be_hidden()

    def focus_chat(self, command="lsp-agent: Ask"):
        """The focus is the last that such a command does, and must not arrive in the middle of later typing."""
        self.message.evaluate("input => input.blur()")
        self.command(command)
        self.until(lambda: self.message.evaluate("input => document.hasFocus() && input.matches(':focus')"), True)

    def finished(self, text):
        """Waits until the last turn shows this text, and has ended."""
        expect(self.turn).to_contain_text(text)
        self.settle()

    def settle(self):
        """Waits until no task runs. An answer is on show a moment before its task ends."""
        expect(self.ours.locator(".codicon-loading, .codicon-question")).to_have_count(0)

    def click(self, name):
        self.panel.get_by_role("button", name=name, exact=True).last.click()

    def lens(self, title):
        return self.editor.locator(".codelens-decoration a:visible", has_text=title)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def light_bulb(self, title):
        """Opens the code actions and returns one. Diagnostics that arrive meanwhile can cancel the request."""
        action = self.page.locator(".action-widget").get_by_text(title).first
        for _ in range(5):
            self.press("Control+.")
            with suppress(AssertionError):
                expect(action).to_be_visible(timeout=4000)
                return action
            self.press("Escape")
        raise AssertionError(f"no code action says {title!r}")

    def go_to(self, line):
        self.page.locator(".tab.active").click(position={"x": 8, "y": 8})
        expect(self.page.locator(".editor-instance .monaco-editor.focused")).to_be_visible()
        self.press("Control+Home", *["ArrowDown"] * (line - 1))

    def shows(self, text):
        """Waits until the editor's lines are these."""
        script = """rows => rows.sort((a, b) => a.offsetTop - b.offsetTop).map(row => row.textContent).join("\\n")"""
        rows = self.editor.locator(".view-line")
        self.until(lambda: rows.evaluate_all(script).replace("\xa0", " "), text)

    def new_words(self):
        """The proposed words that are drawn within the editor's lines."""
        script = """spans => spans.map(span => getComputedStyle(span, "::after").content).filter(c => c[0] === '"')"""
        found = self.editor.locator(".view-line span span").evaluate_all(script)
        return sorted(json.loads(text).replace("\xa0", " ") for text in found)

    def new_rows(self):
        """The proposed rows among the editor's lines, from the top, without the words that are out of sight."""
        return self.editor.locator(".review-widget td:last-child > code").evaluate_all(ROWS_IN_SIGHT)

    def bar(self, label):
        """The bar with a hunk's buttons, over its added rows or in a diff."""
        return self.page.locator(".review-widget .head:visible", has_text=label)

    def sees(self, locator):
        """Waits until an element is on screen, neither cut off nor covered."""
        expect(locator).to_be_visible()
        self.until(lambda: locator.evaluate(IN_SIGHT), True)

    def until(self, look, wanted):
        for _ in range(200):
            if look() == wanted:
                return
            self.page.wait_for_timeout(100)
        assert (seen := look()) == wanted, seen

    def trust(self):
        self.status.get_by_text("Restricted Mode").click()
        self.page.get_by_role("button").filter(has_text=re.compile(r"^Trust")).first.click()
        expect(self.status).not_to_contain_text("Restricted Mode")
        self.page.locator(".monaco-modal-editor-block .codicon-close:visible").first.click()

    def tidy(self):
        self.press("Escape")
        if not self.page.locator(".part.auxiliarybar").is_visible():
            self.command("lsp-agent: Ask")
        if self.ours.locator(".codicon-loading, .codicon-question").count():
            self.command("lsp-agent: Cancel")
            self.settle()
        if self.page.locator(".tab.dirty").count():
            self.command("File: Save All Files")
            expect(self.page.locator(".tab.dirty")).to_have_count(0)
        self.command("View: Close All Editors")
        if rejects := "hunk" in self.ours.inner_text():
            self.press("Alt+a", "Shift+N")  # the palette drops this command if an accept is just ending
            expect(self.ours).not_to_contain_text("hunk")
        if (bottom := self.page.locator(".part.panel")).is_visible():  # it takes rows from the next test's editor
            bottom.get_by_role("button", name="Hide Panel").click()
            expect(bottom).to_be_hidden()
        self.message.fill("")
        self.focus_chat("lsp-agent: New Conversation")
        expect(self.panel.locator(".welcome")).to_be_visible()
        if rejects or self.toasts.locator(".notification-toast").count():  # they cover the chat's buttons
            self.command("Notifications: Clear All Notifications")
        for left in set(self.project.root.iterdir()) - self.lasting:
            if left.name != "planted.sh.ran":  # the sign of a takeover, which a later test looks for
                shutil.rmtree(left) if left.is_dir() else left.unlink()

    def server_pid(self):
        """The language server among this window's processes."""
        listing = subprocess.check_output(["ps", "-Aww", "-o", "pgid=,pid=,args="], text=True)
        found = re.search(rf"^ *{self.pid} +(\d+) .*lsp-agent --stdio$", listing, re.MULTILINE)
        return found and int(found[1])

    def crash_server(self):
        os.kill(pid := self.server_pid(), signal.SIGKILL)
        self.until(lambda: self.server_pid() not in (None, pid), True)

    def screenshot(self, name):
        """In both themes, if SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            for scheme in ("light", "dark"):
                self.page.emulate_media(color_scheme=scheme)
                self.page.wait_for_timeout(1500)
                self.page.screenshot(path=f"{folder}/{name}-{scheme}.png")
