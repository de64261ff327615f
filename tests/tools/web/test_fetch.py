import gzip
import itertools
import socket
import ssl
import subprocess
import threading
import time
import tracemalloc
import zlib

import pytest

from lsp_agent.tools.web import download
from tests.support.chat import talk
from tests.support.model import call
from tests.support.project import Listener, require

PAGE = """<html><head><meta charset="windows-1252"><style>p { color: red }</style><script>track()</script></head>
<body><h1>Café</h1><p>See <a href="../api">the API</a>.<img src="data:image/png;base64,AAAA"></p>
<pre><code>x = 1 &lt; 2</code></pre></body></html>"""
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 30>> stream
BT /F 9 Tf (Hello paper) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""


def fetch(*urls):
    return sum((call("WebFetch", url=url) for url in urls[1:]), call("WebFetch", url=urls[0]))


@pytest.fixture
def lookups(monkeypatch):
    """Stands in for DNS, so that no name leaves this process: `wiki.test` is loopback, and nothing else exists."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, *rest, **more):
        name = host.decode() if isinstance(host, bytes) else host
        asked.extend([name] * (name != "127.0.0.1"))
        if name not in ("127.0.0.1", "wiki.test"):
            raise socket.gaierror(socket.EAI_NONAME, "Name not known")
        return real("127.0.0.1", *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setenv("no_proxy", "*")
    return asked


def test_run_reads_pages_text_json_and_pdfs(project, site):
    urls = [
        site.page("/docs/v1/page", PAGE.encode("cp1252"), "text/html"),
        site.page("/json", gzip.compress('{"é": "<b>"}'.encode()), "application/json", Content_Encoding="gzip"),
        site.page("/text", "naïve".encode("utf-16"), "text/plain; charset=nonsense"),
        site.page("/paper", PDF, "application/octet-stream"),
        site.redirect("/old", "/text"),
    ]
    project.run(fetch(*urls), flags=["--mode", "plan", "--allow", f"WebFetch({site.host})"])
    assert project.model.results == [
        f"# Café\n\nSee [the API]({site.url}/docs/api).\n\n```\nx = 1 < 2\n```",
        '{"é": "<b>"}',
        "naïve",
        "[Page 1]\nHello paper",
        f"[Redirected to {site.url}/text ]\n\nnaïve",
    ]


def test_deflate_is_read_with_or_without_its_wrapper(project, site):
    bodies = [zlib.compress(b"some text", wbits=bits) for bits in (zlib.MAX_WBITS, -zlib.MAX_WBITS)]
    urls = [site.page(f"/{n}", body, Content_Encoding="deflate") for n, body in enumerate(bodies)]
    project.act(fetch(*urls), mode="bypass")
    assert project.model.results == ["some text"] * 2


def test_an_answer_that_inflates_without_end_is_refused_in_little_memory(project, site):
    url = site.page("/", gzip.compress(gzip.compress(bytes(8 << 20)) * 128), Content_Encoding="gzip, gzip")
    tracemalloc.start()
    try:
        assert "over 20 MB" in project.result_of(fetch(url), mode="bypass")
        assert tracemalloc.get_traced_memory()[1] < 60 << 20
    finally:
        tracemalloc.stop()


def test_text_is_decoded_as_declared_and_else_as_utf8_or_windows_1252(project, site):
    text, late = "Café – 5 €", f"<!--{'.' * 5000}--><meta charset=utf-8>"
    answers = [
        (text.encode(), "text/html"),
        (f"<html>{text}".encode(), None),
        (text.encode("cp1252"), "text/plain; charset=iso-8859-1"),
        (text.encode("utf-8-sig"), "text/html"),
        ((late + text).encode(), "text/html"),
        ((late + text).encode(), "text/html; charset=nonsense"),
        (f"<meta charset=latin1>{text}".encode(), "text/html; charset=utf-8"),
        (text.encode(), "application/xhtml+xml"),
        (text.encode(), "text/markdown"),
        (text.encode("cp1252"), "text/html"),
        (text.encode().replace("é".encode(), b"\xe9"), "text/plain; charset=utf-8"),
    ]
    project.act(fetch(*(site.page(f"/{n}", *answer) for n, answer in enumerate(answers))), mode="bypass")
    assert project.model.results == [text] * len(answers)


def test_run_says_why_a_fetch_failed(project, site):
    failures = {
        site.url + "/missing": "answered 404 Not Found. No such page",
        site.page("/zip", b"PK\3\4\0\0", "application/zip"): "not text (application/zip, 6 bytes)",
        site.page("/broken", b"%PDF-1.4 and no more"): "damaged or locked",
        site.page("/endless", lambda: itertools.repeat(b"x" * 65536)): "over 20 MB",
        site.page("/packed", gzip.compress(bytes(21 << 20)), Content_Encoding="gzip"): "over 20 MB",
        site.page("/half", gzip.compress(b"some text")[:-9], Content_Encoding="gzip"): "gzip data is incomplete",
        site.page("/brotli", b"\x0b\x01\x80abc\x03", Content_Encoding="br"): "with br, unasked",
        site.redirect("/circle", "/circle"): "more than 10 times",
        site.redirect("/file", f"file://{project.home}/x"): "Only http and https",
    }
    assert project.run(fetch(*failures), flags=["--mode", "bypass"]).returncode == 0
    for result, expected in zip(project.model.results, failures.values(), strict=True):
        assert expected in result


def test_run_sends_nothing_without_permission(project, site):
    project.run(fetch(site.page("/", "text")))
    assert f"--allow 'WebFetch({site.host})'" in project.model.results[0]
    assert not site.requests


def test_a_trickling_answer_ends_in_time(project, site):
    url = site.page("/", lambda: (time.sleep(0.05) or b"x" for _ in itertools.count()))
    assert "did not answer in time" in project.result_of(fetch(url), mode="bypass", web={"timeout": 0.3})


def test_each_host_asks_once_a_task_and_fetches_run_together(project, sites):
    first, second, user, both = sites(), sites(), Listener("For this task"), threading.Barrier(2, timeout=20)
    url = first.page("/", lambda: [b"met %d" % both.wait()]) + "?q=" + "long" * 200
    project.act(fetch(url, url), fetch(second.page("/", "b")), fetch(first.page("/c", "c")), frontend=user)
    assert sorted(project.model.results) == ["b", "c", "met 0", "met 1"]
    assert len(user.questions) == 2 and url in user.questions[0].text
    project.act(fetch(first.url + "/c"), frontend=user)
    assert len(user.questions) == 3


@pytest.mark.parametrize("answer", ["Yes", "No", None])
def test_a_redirect_to_a_private_address_asks_even_in_bypass(project, sites, answer):
    start, other, user = sites(), sites(), Listener(answer)
    url = start.redirect("/", other.page("/inner", "inside"))
    result = project.result_of(fetch(url), frontend=user, mode="bypass", allow=["WebFetch"])
    [question] = user.questions
    assert f"{other.url}/inner (a private address)" in question.text
    assert result.endswith("inside") == bool(other.requests) == (answer == "Yes")


def test_one_answer_to_a_waiting_run_does_not_cover_the_redirect(project, sites):
    start, other = sites(), sites()
    waiting = project.run(fetch(start.redirect("/", other.page("/", "inside"))), flags=["--on-ask", "wait"]).result
    assert waiting["status"] == "waiting"
    assert project.cli("approve", waiting["conversation"]).returncode == 4
    assert start.requests and not other.requests
    assert project.cli("approve", waiting["conversation"]).returncode == 0
    assert project.model.results[-1].endswith("inside")


def test_a_redirect_to_another_host_asks_before_it_is_looked_up(project, site, lookups):
    url, user = site.redirect("/", f"http://wiki.test:{site.server_port}/next"), Listener("No")
    assert "the user said no" in project.result_of(fetch(url), frontend=user, allow=["WebFetch(127.0.0.1)"])
    assert "is a new host" in user.questions[0].text and lookups == []


def test_a_name_that_hides_a_private_address_asks_and_is_looked_up_once(project, site, lookups):
    site.page("/next", "inside"), site.redirect("/", "/next")
    url, user = f"http://wiki.test:{site.server_port}/", Listener("Yes")
    assert project.result_of(fetch(url), frontend=user, mode="bypass").endswith("inside")
    assert ["a private address, 127.0.0.1" in question.text for question in user.questions] == [True]
    assert lookups == ["wiki.test"] and site.requests[0].headers["Host"] == f"wiki.test:{site.server_port}"
    assert "Not allowed" in project.result_of(fetch(url), mode="bypass")
    assert project.result_of(fetch(url), mode="bypass", web={"private_hosts": ["*.test"]}).endswith("inside")


def test_a_proxy_is_used_except_for_loopback(project, sites, lookups, monkeypatch):
    proxy, site = sites(), sites()
    proxy.page("http://wiki.test/", "by proxy")
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "other.test")
    project.act(fetch("http://wiki.test/", site.page("/", "direct")), mode="bypass")
    assert project.model.results == ["by proxy", "direct"] and lookups == []


def test_the_certificate_must_be_trusted_and_fit_the_name(project, sites, lookups, monkeypatch):
    key, certificate = project.home / "key.pem", project.home / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=wiki.test -addext subjectAltName=DNS:wiki.test"
    subprocess.run([require("openssl"), *request.split(), "-keyout", key, "-out", certificate], capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    site = sites(tls=tls)
    site.page("/", "secure")
    both = fetch(f"https://wiki.test:{site.server_port}/", f"https://{site.host}/")
    monkeypatch.setattr(download, "_certificates", download._certificates.__wrapped__)
    project.act(both, mode="bypass", web={"private_hosts": ["wiki.test"]})
    assert all("is not trusted" in result for result in project.model.results)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    project.act(both, mode="bypass", web={"private_hosts": ["wiki.test"]})
    assert project.model.results[0] == "secure" and "is not trusted" in project.model.results[1]


def test_the_users_own_fetch_asks_only_about_an_address_that_they_did_not_name(project, sites):
    site, other, user = sites(), sites(), Listener("No")
    lines = [f"/http-get {site.page('/', 'the page')}", f"/http-get {site.redirect('/on', other.url)}", "Go on"]
    talk(project, *lines, user=user)
    assert "the page" in project.model.told and len(user.questions) == 1 and not other.requests


def test_a_page_inside_a_form_with_tabs_and_an_image_arrive(project, site):
    html = '<form><h1>Manual</h1><div role="tabpanel" hidden>All of it.</div><template>Unseen</template></form>'
    page = site.page("/form", html, "text/html")
    project.act(fetch(page, site.page("/dot", b"GIF89a\1\0\1\0", "image/gif")), mode="bypass")
    assert project.model.results[0] == "# Manual\n\nAll of it."
    assert "image/gif;base64" in str(project.model.requests[-1])


def test_a_page_keeps_its_meaning_or_says_what_is_missing(project, site):
    code = "<pre>if <b>a</b>:\n    b\n</pre>"
    pages = {
        "2<sup>10</sup> and x<sub>1</sub>": "2^10^ and x~1~",
        f'<table class="highlighttable"><tr><td>1</td><td>{code}</td></tr></table>': "1\n\n```\nif a:\n    b\n```",
        "<table><tr><th>a</th></tr><tr><td><pre>b</pre></td></tr>\n</table>": "| a |\n| --- |\n| `b` |",
        "Top" + "<div>" * 2000 + "Deep": "Top\n\n[Part of the page is left out: it is nested too deeply.]",
        '<meta content="0; URL=v2/?a&amp;b" http-equiv="Refresh">': f"[The page only redirects to {site.url}/v2/?a&b ]",
    }
    project.act(fetch(*(site.page(f"/{n}", html, "text/html") for n, html in enumerate(pages))), mode="bypass")
    assert project.model.results == list(pages.values())
