"""Piped input is sent with the prompt, unless it is another program's. It is never dropped in silence."""

import shlex
import subprocess
import sys

import pytest

from tests.support.project import COMMAND

RUN = shlex.join([*COMMAND, "run", "Explain."])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose input it is")


def shell(project, script, **options):
    return subprocess.Popen(["sh", "-c", script], cwd=project.root, env=project.env, stderr=subprocess.PIPE, **options)


def test_attach_sends_it(project):
    done = project.cli("run", "Explain.", "--attach", "-", stdin=b"ERROR heron\n")
    assert "ERROR heron" in project.model.told and "--attach" not in done.stderr


@on_linux
@pytest.mark.parametrize("script", [f"cat log | {RUN}", f"({RUN} < log); true"])
def test_it_is_sent_by_default(project, script):
    _, notes = shell(project.write({"log": "ERROR heron\n"}), script).communicate(timeout=60)
    assert "ERROR heron" in project.model.told and b"--attach" not in notes


@on_linux
def test_a_slow_command_in_a_pipeline_is_waited_for(project):
    process = shell(project, f"(echo first; cat) | {RUN}", stdin=subprocess.PIPE)
    assert b"Waiting" in process.stderr.readline()
    process.communicate(b"heron\n", timeout=60)
    assert "first\nheron" in project.model.told


def test_an_idle_pipe_is_not_waited_for(project):
    with project.start("run", "Explain.", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0 and b"--attach -" in process.stderr.read()


@pytest.mark.parametrize("loop", ["cat list | while read n; do {}; done", "while read n; do {}; done < list"])
def test_the_input_of_a_loop_is_left_to_it(project, loop):
    _, notes = shell(project.write({"list": "one\nheron\n"}), loop.format(RUN)).communicate(timeout=60)
    assert len(project.model.requests) == 2 and "heron" not in str(project.model.requests)
    assert b"--attach -" in notes


def test_a_piped_picture_is_not_sent_as_text(project, model):
    done = project.cli("run", "--attach", "-", "Look.", stdin=b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert (done.returncode, model.requests) == (2, []) and "not text" in done.stderr
