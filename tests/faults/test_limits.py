"""Input past a limit, and a model or a language server that misbehaves, with memory capped."""

import json
import os
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random

import pytest

from tests.faults.campaign import count, survivors
from tests.support.model import Turn, call, write

CAP, HUGE = 1 << 30, 8 << 30
SERVER = """
from os import environ, write
open(environ["HOME"] + "/started", "w")
frame = lambda body: b"Content-Length: %d\\r\\n\\r\\n%s" % (len(body), body)
"""


def capped(project, *arguments, stdin=b""):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = project.start(*arguments, preexec_fn=cap, **pipes)
    said = b"".join(process.communicate(stdin, timeout=120)).decode()
    assert "Traceback" not in said and "internal error" not in said and not survivors(project), said
    return process.returncode, said


def sparse(path):
    path.parent.mkdir(exist_ok=True)
    path.write_text("text\n" * 2000)
    os.truncate(path, HUGE)


@pytest.mark.parametrize("step", [call("Read", file_path="big"), write("big", "x"), call("Read", file_path="big.png")])
def test_a_huge_file_is_refused(project, step):
    sparse(project.root / "big")
    sparse(project.root / "big.png")
    project.model.script[:] = [step]
    assert capped(project, "run", "Do it.")[0] == 0 and "64 MB" in project.model.results[0]


def test_a_huge_settings_file_is_refused(project):
    sparse(project.home / "agent/config.toml")
    status, said = capped(project, "run", "Do it.")
    assert status and "1 MB" in said


def test_a_huge_message_from_the_editor_is_refused(project):
    status, said = capped(project, "--stdio", stdin=b"Content-Length: %d\r\n\r\n{" % HUGE)
    assert status and "256 MB" in said


def test_a_model_that_sends_rubbish_fails_the_task_and_keeps_the_draft(project):
    random, good = Random(0), write("g", "other").body()
    for _ in range(count(10, 300)):
        at = random.randrange(len(good))
        rubbish = random.choice([random.randbytes(300), good[:at], good[:at] + random.randbytes(3) + good[at + 3 :]])
        result = project.act(write("f", "kept"), *[Turn(raw=rubbish)] * 20, mode="default")
        assert "internal error" not in result.text and "+kept" in result.proposal.diff and not project.tree()


@pytest.mark.parametrize(
    "fault",
    [
        "import time; time.sleep(600)",
        "while True: write(1, b'x' * 65536)",
        "while True: write(2, b'x' * 65536)",
        "while True: write(1, frame(b'rubbish'))",
        """while True: write(1, frame(b'{"method": "noise"}') * 100)""",
        "write(1, b'Content-Length: 8000000000\\r\\n\\r\\n')\nwhile True: write(1, b'x' * 65536)",
    ],
    ids=["hangs", "endless header", "floods stderr", "rubbish", "endless messages", "endless body"],
)
def test_an_unruly_language_server_leaves_the_change_unchecked(project, fault):
    server = SERVER + fault
    settings = f"[servers.unruly]\ncommand = {json.dumps([sys.executable, '-c', server])}\nextensions = ['x']\n"
    (project.home / "agent").mkdir()
    (project.home / "agent/config.toml").write_text(settings)
    project.model.script[:] = [write("a.x", "new\n")]
    # The early start and the check each wait this long, and reading a flood for both must fit the cap on CPU time.
    status, said = capped(project, "run", "--trust", "--check-timeout", str(count(0.5, 6)), "Do it.")
    assert status == 0 and "Not checked: a.x" in said and (project.home / "started").exists(), said


@pytest.mark.parametrize("status", [200, 500])
def test_a_reply_without_end_is_cut_off(project, status):
    class Endless(BaseHTTPRequestHandler):
        def do_POST(self):
            self.wfile.write(b"HTTP/1.0 %d -\r\nContent-Type: text/event-stream\r\n\r\n" % status)
            with suppress(OSError):
                while True:
                    self.wfile.write(b": " + b"x" * 65536 + b"\n")

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        status, said = capped(project, "run", "--base-url", f"http://127.0.0.1:{server.server_port}", "Do it.")
    assert status == 1 and "over 100 MB" in said, said


def test_token_counts_that_are_not_integers_leave_a_conversation_that_resumes(project):
    id = project.run(Turn("Hi.", usage=(10.0, 2.5))).result["conversation"]
    assert project.run(flags=["--resume", id]).returncode == 0
