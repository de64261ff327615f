"""The other ways in which programs are started, and the Agent Client Protocol's streams."""

import json
import subprocess
import sys

from tests.support.model import call, edit, say
from tests.tools.mcp.driver import give, own


def test_what_a_command_does_to_the_real_files_is_undone(project):
    before = project.write({"a.txt": "a\r\n", "old/b.bat": "b"}).tree()
    script = "import shutil\nshutil.move('old', 'new')\nopen('a.txt', 'a').write('more')"
    project.act(call("Python", script=script), mode="bypass")
    assert project.tree() == {"a.txt": b"a\r\nmore", "new/b.bat": b"b"}
    assert project.cli("undo").returncode == 0 and project.tree() == before


def test_files_and_output_in_the_systems_code_page_come_back_from_a_shadow(project, model):
    project.write({".python-version": "3.11\r\n".encode("utf-16")})  # as `>` writes it in Windows PowerShell
    script = "import sys\nopen('a.txt', 'wb').write(b'caf\\xe9')\nsys.stdout.buffer.write(b'caf\\x82 done')"
    project.act(call("Python", script=script), mode="default", allow=["Python"])
    assert "done" in model.results[-1]
    assert project.cli("accept").returncode == 0 and project.tree()["a.txt"] == b"caf\xe9"


def test_any_batch_file_can_make_a_proposal(project):
    project.write({"make.cmd": "@echo %~1>made.txt\r\n"})
    assert project.cli("shadow", "--", ".\\make.cmd", "two words").returncode == 0
    assert "made.txt" not in project.tree()
    assert project.cli("accept").returncode == 0 and project.read("made.txt") == "two words\r\n"


def test_an_mcp_server_starts_through_a_shim(project):
    server = own()
    project.write({"../shims/npx.cmd": f'@"{sys.executable}" %*\r\n'})
    give(project, own={**server, "command": str(project.root.parent / "shims/npx")})
    assert project.result_of(call("mcp__own__echo"), mode="bypass") == "echo ran"


def test_a_key_command_and_a_test_command_keep_their_quotes(project, model):
    project.write({"a.py": "A = 1\n", "check it.py": "from a import A\n\nassert A == 1\n"})
    key_command = f"\"{sys.executable}\" -S -c \"print('the' + '-key')\""
    project.write({"../home/agent/config.toml": f"providers.openai-compatible.key_command = {json.dumps(key_command)}"})
    test_command = f'"{sys.executable}" -S "{project.root / "check it.py"}"'
    project.write({".lsp-agent/config.toml": f"test_command = {json.dumps(test_command)}"})
    done = project.run(edit("a.py", "1", "2"), flags=["--trust", "--allow", "Tests"])
    assert model.headers[0]["Authorization"] == "Bearer the-key"
    assert done.result["proposal"]["check"]["state"] == "problems", done.result["proposal"]["check"]["gaps"]
    assert "AssertionError" in model.told


def test_acp_answers_a_prompt(project, model):
    model.script[:] = [say("Héllo.")]
    with project.start("acp", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        heard = []

        def request(method, **params):
            agent.stdin.write(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode())
            agent.stdin.write(b"\n")
            agent.stdin.flush()
            while (message := json.loads(agent.stdout.readline())).get("id") != method:
                heard.append(message)
            return message["result"]

        request("initialize", protocolVersion=1)
        session = request("session/new", cwd=str(project.root), mcpServers=[])["sessionId"]
        reply = request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Greet me."}])
        assert reply["stopReason"] == "end_turn" and "Héllo." in str(heard)
    assert agent.returncode == 0


def test_a_script_that_recurses_without_end_is_told_so(project):
    told = project.result_of(call("Codemode", code="const f = () => f() + 1; f()"), mode="bypass")
    assert "stack" in told
