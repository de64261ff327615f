"""Real guests from npm, with a scripted model, an emptied environment and a network that is only loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.acp.driver import npm_package
from tests.support.project import require


@pytest.mark.parametrize(("guest", "shadow"), [("codex", "overlay"), ("opencode", "copy")])
def test_it_breaks_a_caller_gets_the_error_back_and_repairs_it(guest, shadow, tmp_path):
    npm_package("opencode-ai")
    env = {name: os.environ[name] for name in ("PATH", "ACP_MODULES", "ACP_NODE")} | {"LANG": "C.UTF-8"}
    offline = [require("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    command = [*offline, sys.executable, "-m", "tests.acp.real_guest", guest, shadow, tmp_path]
    run = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2], env=env, timeout=600))

    result = run["first"][-1]
    assert (result["status"], result["text"], run["untouched"]) == ("done", "Repaired.", True)
    assert "main.py:3" not in run["requests"][1] and "main.py:3" in run["requests"][2]
    assert result["proposal"]["check"]["state"] == "clean" and not result["proposal"]["applied"]
    assert [hunk["path"] for hunk in result["proposal"]["hunks"]] == ["main.py", "rate.py"]
    calls = [(event["tool"], event["subject"]) for event in run["first"] if event["type"] == "tool_finished"]
    assert calls == [("Edit", "rate.py"), ("Edit", "main.py")]

    assert run["second"][-1]["text"] == "Remembered." and run["second"][-1]["proposal"] == result["proposal"]
    assert "Add a factor." in run["requests"][4] and "The conversation so far" not in run["requests"][4]
