import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from lsp_agent.errors import Refusal
from lsp_agent.tools.pages.server import note_forwarding
from lsp_agent.tools.pages.store import PageStore
from tests.support.chat import talk
from tests.support.model import call
from tests.support.project import Listener, eventually


def aside(function, *arguments, **options):
    """Playwright has this thread's event loop."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments, **options).result()


def artifact(project, answer="Yes", **arguments):
    project.user = Listener(answer)
    return aside(project.result_of, call("Artifact", **arguments), frontend=project.user)


def address(text):
    return re.search(r"http://\S+", text)[0]


def get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, verify=False)


@contextmanager
def serving(project):
    with project.start("artifacts", "serve", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            server.origin = address(server.stdout.readline())
            yield server
        finally:
            server.terminate()
        assert not server.stderr.read()


def test_an_address_lasts_over_updates_and_restarts(project, tab):
    text = "# Naïve <b>plan</b>\n\n|a|\n|-|\n|cell|\n\n<script>document.title = 'ran'</script>"
    project.run(call("Artifact", name="plan", content=text), flags=["--allow", "Artifact"])
    url, page = address(project.model.results[0]), tab.frame_locator("iframe")
    with serving(project):
        tab.goto(url)
        assert page.locator("td").inner_text() == "cell"
        assert page.locator("h1").inner_text() == tab.title() == "Naïve <b>plan</b>"
        assert page.get_by_text("<script>").is_visible()
        assert address(artifact(project, action="update", name="plan", content="# Second")) == url
        page.get_by_text("Second").wait_for()
    artifact(project, action="update", name="plan", content="# Third")
    with serving(project):
        page.get_by_text("Third").wait_for()
        assert project.cli("artifacts").stdout == f"plan (private) {url} Third\n"
        artifact(project, action="delete", name="plan")
        tab.get_by_text("has been deleted").wait_for()
    assert project.tree() == {}


def test_a_private_page_needs_its_link(project):
    url = address(artifact(project, name="plan", content="# Secret"))
    with serving(project) as server:
        short = f"{server.origin}plan/"
        assert "Secret" in get(f"{url}page.json").text
        for wrong in (short, f"{short}page.json", f"{short}{'0' * 32}/page.json", f"{short}..%2Fport.json"):
            assert get(wrong).status_code == 404
        assert "plan" not in get(server.origin).text
        assert address(artifact(project, action="visibility", name="plan", visibility="public")) == short
        assert all("Secret" in get(each).text for each in (server.origin, f"{short}page.json", f"{url}page.json"))
        artifact(project, action="visibility", name="plan", visibility="private")
        assert get(f"{short}page.json").status_code == 404


READ = "url => fetch(url).then(reply => reply.text(), () => 'refused')"


def test_neither_another_page_nor_another_site_can_read_a_page(project, tab, outside):
    secret = address(artifact(project, name="secret", content="# Secret", visibility="public"))
    other = address(artifact(project, name="other", content="<h1>Other</h1>"))
    with serving(project):
        tab.goto(other)
        frame = tab.wait_for_selector("iframe").content_frame()
        frame.get_by_text("Other").wait_for()
        assert (frame.evaluate("origin"), frame.evaluate(READ, f"{secret}page.json")) == ("null", "refused")
        with pytest.raises(Exception, match="SecurityError"):
            frame.evaluate("parent.document.title")

        tab.goto(outside.url)
        assert tab.evaluate(READ, f"{secret}page.json") == "refused"
        tab.set_content(f"<iframe src='{secret}'></iframe>")
        assert tab.frames[1].url.startswith("chrome-error:")
        assert tab.goto(f"{secret}page.json".replace("127.0.0.1", "rebound.test")).status == 403
        assert "Secret" in tab.goto(f"{secret}page.json").text()


def test_making_public_asks_in_every_mode(project):
    flags = ["--mode", "bypass", "--allow", "Artifact"]
    artifact(project, name="open", content="# Open", visibility="public")
    assert "make open public" in project.user.questions[0].text
    project.run(
        call("Artifact", name="a", content="# A", visibility="public"),
        call("Artifact", name="a", content="# A"),
        call("Artifact", action="visibility", name="a", visibility="public"),
        call("Artifact", action="update", name="open", content="# Changed"),
        flags=flags,
    )
    assert ["always asks" in result for result in project.model.results] == [True, False, True, True]
    assert re.fullmatch(r"a \(private\) \S+ A\nopen \(public\) \S+ Open", artifact(project, action="list"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "../x", "content": "x"}, "not a page's name"),
        ({"name": "plan", "content": "x"}, "exists"),
        ({"name": "x"}, "either `content` or `file_path`"),
        ({"file_path": "latin.md"}, "not UTF-8"),
        ({"action": "update", "name": "nope", "content": "x"}, "The pages are: plan"),
        ({"action": "delete", "name": "../port"}, "not a page's name"),
        ({"action": "visibility", "name": "plan"}, "Give `visibility`"),
    ],
)
def test_a_wrong_call_says_why(project, arguments, cause):
    project.write({"latin.md": b"caf\xe9"})
    artifact(project, name="plan", content="x")
    assert cause in artifact(project, **arguments)


def test_publish_keeps_one_page_for_each_file(project):
    project.write({"a/Read me.md": "# One", "b/Read me.md": "# Two".encode("utf-16")})
    lines = ["/publish a/Read me.md", "/publish b/Read me.md", "/publish ./a/Read me.md", "/publish public read-me"]
    first, second, again, refused = (result.text for result in aside(talk, project, *lines, user=Listener("No")))
    assert address(first) == address(again)
    assert re.search(r"read-me-2 \(private\) \S+ Two", second)
    assert "always asks, and the user said no" in refused
    lines = ["/publish public read-me", "/publish delete read-me-2", "/publish"]
    assert re.fullmatch(
        r"`+\nread-me \(public\) \S+ One\n`+\s*", aside(talk, project, *lines, user=Listener("Yes"))[-1].text
    )


def test_a_second_server_takes_over_and_a_stranger_on_the_port_is_named(project):
    url = address(artifact(project, content="# Plan"))

    def answers():
        try:
            return get(url).is_success
        except httpx.TransportError:
            return False

    with serving(project) as first, serving(project):
        first.terminate()
        first.wait()
        eventually(answers)
    with socket.create_server(("127.0.0.1", urlsplit(url).port)):
        assert "Another program has port" in artifact(project, content="# More")


def test_export_holds_only_public_pages_and_keeps_what_is_not_ours(project, tab):
    artifact(project, name="secret", content="# Secret")
    assert "No page is public" in project.cli("artifacts", "export", "site").stderr
    artifact(project, name="one", title="<i>One", content="<h1>Café</h1>", visibility="public")
    project.write({"docs/index.html": "mine"})
    assert "did not export" in project.cli("artifacts", "export", "docs").stderr
    assert project.cli("artifacts", "export", "site").stdout == "Exported 1 public page to site.\n"
    tab.goto((project.root / "site/index.html").as_uri())
    assert tab.get_by_role("link", name="<i>One").get_attribute("href") == "one/"
    tab.goto((project.root / "site/one/index.html").as_uri())
    assert tab.inner_text("h1") == "Café"
    project.write({"site/CNAME": "x"})
    artifact(project, action="visibility", name="one", visibility="private")
    project.cli("artifacts", "export", "site")
    site = {f"site/{name}" for name in (".lsp-agent-pages.json", ".nojekyll", "index.html", "CNAME")}
    assert set(project.tree()) == {"docs/index.html", *site}
    assert b"ecret" not in b"".join(project.tree().values())


def test_push_adds_commits_to_the_pages_branch_alone(project):
    remote, git = project.home / "remote.git", project.git
    project.write({"a.py": "1", ".gitignore": "*.html"})
    for command in (
        "init -qb main",
        "add .",
        "commit -qm Start",
        "config user.name t",
        "config user.email t@t.invalid",
    ):
        git(*command.split())
    git("init", "-q", "--bare", str(remote))
    git("remote", "add", "origin", "../home/remote.git")
    git("push", "-q", "origin", "main")
    project.write({"a.py": "2"}).git("add", "a.py")
    for name, visibility in (("one", "public"), ("two", "public"), ("secret", "private")):
        artifact(project, name=name, content=f"# {name}", visibility=visibility)

    def pushed():
        return set(git("ls-tree", "-r", "--name-only", "gh-pages", cwd=remote).split())

    assert "lsp-agent trust" in project.cli("artifacts", "push").stderr
    project.cli("trust")
    assert "did not export" in project.cli("artifacts", "push", "--branch", "main").stderr
    assert project.cli("artifacts", "push").stdout == "Pushed 2 public pages to gh-pages.\n"
    assert pushed() == {".lsp-agent-pages.json", ".nojekyll", "index.html", "one/index.html", "two/index.html"}
    assert project.cli("artifacts", "push").stdout == "gh-pages is up to date.\n"
    clone = project.home / "clone"
    git("clone", "-qb", "gh-pages", str(remote), str(clone))
    (clone / "CNAME").write_text("x")
    for command in ("add .", "commit -qm Domain", "push -q"):
        git(*command.split(), cwd=clone)
    artifact(project, action="delete", name="two")
    project.cli("artifacts", "push")
    assert pushed() == {".lsp-agent-pages.json", ".nojekyll", "index.html", "one/index.html", "CNAME"}
    assert git("rev-list", "--count", "gh-pages", cwd=remote) == "3\n"
    assert (git("status", "--short"), git("branch"), git("worktree", "list").count("\n")) == (
        "M  a.py\n",
        "* main\n",
        1,
    )


def test_markdown_as_people_write_it_has_its_title_and_its_links_work(project, tab):
    filler = "Text.\r\n\r\n" * 200
    head = "---\r\nlayout: post\r\n---\r\n```sh\r\n# install\r\n```\r\n# The `real` *title*\r\n"
    project.write({"doc.md": f"{head}[Down](#the-café-1)\r\n## The café\r\n{filler}## The café!\r\nEnd"})
    published = artifact(project, file_path="doc.md")
    assert published.splitlines()[0].endswith("/ The real title")
    with serving(project):
        tab.goto(address(published))
        frame = tab.frame_locator("iframe")
        frame.get_by_text("Down").click()
        assert frame.locator(":target").inner_text() == "The café!"
        assert "layout" not in frame.locator("body").inner_text()


def test_a_files_page_keeps_its_address_over_other_updates(project):
    project.write({"doc.md": "# One"})
    url = address(artifact(project, file_path="doc.md"))
    artifact(project, action="update", name="doc", content="# Two")
    assert f"{url} Three" in artifact(project, action="update", name="doc", title="Three")
    assert address(artifact(project, file_path="doc.md")) == url


def test_pages_are_served_through_a_tunnel_and_at_the_one_address_that_an_editor_forwards(project):
    url = address(artifact(project, name="plan", content="# Plan"))
    store = PageStore(project.session().workspace)
    with serving(project):
        assert get(url, Host="localhost:9").status_code == 200
        assert get(url, Host="editor.test").status_code == 403
        note_forwarding(store, "https://editor.test/proxy/1/")
        policy = get(url, Host="editor.test").headers["Content-Security-Policy"]
        assert f"https://editor.test/proxy/1{urlsplit(url).path}page.json" in policy
        assert get(url, Host="other.test").status_code == 403
    with pytest.raises(Refusal, match="plain"):
        note_forwarding(store, "https://editor.test/a; connect-src *")
