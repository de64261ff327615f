import re
import subprocess
from contextlib import contextmanager

from tests.support.model import call, held, say, write
from tests.support.project import eventually


@contextmanager
def running(project, *turns):
    """A run that goes on, and so serves its pages, until the block ends."""
    last = held(say("Done."))
    project.model.script[:] = [*turns, last]
    with project.start("run", "--allow", "Html", "Show it.", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        try:
            yield
        finally:
            for turn in (*turns, last):
                turn.gate and turn.gate.set()
            output, errors = run.communicate(timeout=60)
    assert (run.returncode, b"noise" in output, b"Traceback" in errors) == (0, False, False)


def shown(tab):
    return tab.frame_locator("iframe")


def test_a_page_opens_once_and_reloads_on_each_revision(project, opened, tab):
    first = "<!doctype html><title>Café</title><h1></h1><script>document.querySelector('h1').append(6 * 7)</script>"
    revision = held(write("draft.html", "<h1>Second ✓</h1>") + call("html", file_path="draft.html"))
    with running(project, call("Html", content=first), revision):
        tab.goto(url := eventually(opened.read_text).strip())
        shown(tab).get_by_text("42").wait_for()
        assert tab.title() == "Café"
        revision.gate.set()
        shown(tab).get_by_text("Second ✓").wait_for()
    assert project.model.results[0] == f"The page is open at {url}"
    assert opened.read_text() == f"{url}\n"
    assert project.tree() == {}


def test_no_browser_gives_the_address(project):
    done = project.run(call("Html", content="<p>Hi"), flags=["--allow", "Html"])
    assert re.match(r"No browser was found \(BROWSER can name one\)\. Open http://127", project.model.results[0])
    assert project.model.results[0] in [event["text"] for event in done.events if event["type"] == "notice"]
    project.env["BROWSER"] = "false"
    project.run(call("Html", content="<p>Hi"), flags=["--allow", "Html"])
    assert project.model.results[0].startswith("The browser failed (status 1). Open http://127")


def test_opening_the_browser_asks(project, opened):
    project.run(call("Html", content="<p>Hi"))
    assert project.model.results[0].startswith("Not allowed")
    assert not opened.read_text()


def ways_out(outside):
    url, rtc = outside.url, f"{{iceServers: [{{urls: 'stun:127.0.0.1:{outside.udp_port}'}}]}}"
    call_out = f"c = new RTCPeerConnection({rtc}); c.createDataChannel('x'); c.setLocalDescription()"
    scripts = [
        f"fetch('{url}/fetch', {{mode: 'no-cors'}})",
        f"navigator.sendBeacon('{url}/beacon')",
        f"new WebSocket('ws://127.0.0.1:{outside.port}')",
        f"new Worker(URL.createObjectURL(new Blob([`fetch('{url}/worker')`])))",
        f"open('{url}/popup')",
        f"top.location = '{url}/top'",
        "document.forms[0].submit()",
        call_out,
        f"setTimeout(() => {{ console.log('leaving'); location = '{url}/self' }}, 1000)",
    ]
    return f"""<h1>Loaded</h1><img src="{url}/img"><link rel=stylesheet href="{url}/css">
        <link rel=preconnect href="{url}"><link rel=prefetch href="{url}/prefetch">
        <iframe name="inner" src="{url}/frame"></iframe>        <form action="{url}/form" target="inner"></form>
        {"".join(f"<script>{script}</script>" for script in scripts)}"""


def test_a_page_cannot_reach_the_network(project, opened, tab, outside):
    with running(project, call("Html", content=ways_out(outside))):
        with tab.expect_console_message(lambda message: message.text == "leaving"):
            tab.goto(eventually(opened.read_text).strip())
        tab.wait_for_timeout(1000)
    assert (outside.connections, outside.requests, outside.got_datagram()) == (0, [], False)
    # Unconfined, the same page does get out.
    tab.goto(outside.url)
    tab.set_content(ways_out(outside).replace("location =", "nothing =").replace("submit()", "id"))
    eventually(outside.got_datagram)
    eventually(lambda: "GET /fetch" in "".join(outside.requests))


def test_a_browser_that_cannot_confine_a_page_asks_first(project, opened, chromium):
    with chromium() as browser, running(project, call("Html", content="<h1>Hello</h1>")):
        tab = browser.new_page()

        def ignore_the_list(route):
            reply = route.fetch()
            route.fulfill(response=reply, headers={k: v for k, v in reply.headers.items() if "allowlist" not in k})

        tab.route(url := eventually(opened.read_text).strip(), ignore_the_list)
        tab.goto(url)
        tab.get_by_text("Show it anyway").wait_for()
        assert not tab.locator("iframe").count()
        tab.get_by_text("Show it anyway").click()
        shown(tab).get_by_text("Hello").wait_for()


def test_what_pages_commonly_do_works(project, opened, tab, outside):
    (project.home / "agent").mkdir()
    (project.home / "agent/config.toml").write_text(f"[artifacts]\nallow_origins = ['{outside.url}']")
    page = f"""<script src="{outside.url}/library.js"></script><a href="#end">Down</a>
        <a href="{outside.url}/doc">Docs</a>
        <form onsubmit="localStorage.setItem('k', library); end.append(localStorage.getItem('k')); return false">
        <button>Go</button></form><p id=end></p>"""
    with running(project, call("Html", content=page)):
        tab.goto(eventually(opened.read_text).strip())
        for text in ("Down", "Go", "loaded", "Docs"):
            shown(tab).get_by_text(text).click()
        assert "/doc" not in "".join(outside.requests)
        with tab.context.expect_page():
            tab.get_by_role("link", name=f"{outside.url}/doc").click()
        eventually(lambda: "GET /doc" in "".join(outside.requests))
    # The linked page may ask for its own icon, and then names itself.
    assert set(re.findall(r"(?im)^referer: (\S*)", "".join(outside.requests))) <= {f"{outside.url}/doc"}
