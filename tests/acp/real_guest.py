"""Takes a real guest through a breaking edit, its repair and a follow-up. It insists on having only loopback."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import tomlkit

from tests.acp.driver import npm_package
from tests.benchmarks.peers import CODEX_SETTINGS, InstantModel, responses_body
from tests.support.model import call, say
from tests.support.project import Project

FILES = {
    "rate.py": "def rate(amount: int) -> int:\n    return amount\n",
    "main.py": "from rate import rate\n\nprint(rate(1))\n",
}


class Model(InstantModel):
    def reply(self, handler):
        if b"generate a very short title" in handler.body:  # Codex's adapter asks for one beside the task
            return 200, Codex().say('{"title": "A title"}')
        return super().reply(handler)


class Codex:
    def edit(self, name, old, new):
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return responses_body({"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": name[:4]})

    def say(self, text):
        content = [{"type": "output_text", "text": text}]
        return responses_body({"type": "message", "role": "assistant", "content": content})

    def set_up(self, home, url):
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text('model = "gpt-5.5"\n' + CODEX_SETTINGS.format(url=url))
        (temporary := home.with_name("tmp")).mkdir()  # Codex refuses a home under its temporary folder
        program = npm_package("@agentclientprotocol/codex-acp") / "dist/index.js"
        return {"command": [os.environ["ACP_NODE"], str(program)], "env": {"NO_BROWSER": "1", "TMPDIR": str(temporary)}}


class Opencode:
    def edit(self, name, old, new):
        return call("edit", filePath=name, oldString=old, newString=new).body()

    def say(self, text):
        return say(text).body()

    def set_up(self, home, url):
        modules, folder = npm_package("opencode-ai").parent, home / ".config/opencode"
        folder.mkdir(parents=True)
        (folder / "node_modules").symlink_to(modules)  # or it would try to install its plugin package
        for name in ("package.json", "package-lock.json"):
            shutil.copy(modules.parent / name, folder)
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"mock": {}}}
        settings = {"provider": {"mock": provider}, "model": "mock/mock", "share": "disabled", "autoupdate": False}
        (folder / "opencode.json").write_text(json.dumps({**settings, "permission": {"edit": "ask"}}))
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        program = min(modules.glob("opencode-linux-*/bin/opencode"))
        return {"command": [str(program), "acp", "--pure"], "env": {f"OPENCODE_DISABLE_{name}": "1" for name in off}}


def main(name, shadow, scratch):
    assert [interface for _, interface in socket.if_nameindex()] == ["lo"]
    guest = {"codex": Codex, "opencode": Opencode}[name]()
    script = [
        guest.edit("rate.py", "def rate(amount: int) -> int:", "def rate(amount: int, factor: int) -> int:"),
        guest.say("Added."),
        guest.edit("main.py", "print(rate(1))", "print(rate(1, 2))"),
        guest.say("Repaired."),
        guest.say("Remembered."),
    ]
    with Model(script) as model:
        project = Project(Path(scratch).resolve(), model).write(FILES)
        project.git("init", "-q")
        project.env["LSP_AGENT_MODEL"] = f"acp/{name}"
        (config := project.home / "agent").mkdir()
        (config / "config.toml").write_text(tomlkit.dumps({"guests": {name: guest.set_up(project.home, model.url)}}))
        flags = ["--json", "--trust", "--shadow", shadow]
        first = project.cli("run", *flags, "Add a factor.")
        print(first.stdout, first.stderr, file=sys.stderr)
        untouched = project.tree() == {path: text.encode() for path, text in FILES.items()}
        second = project.cli("run", *flags, "--continue", "Why?")
        print(second.stdout, second.stderr, file=sys.stderr)
        requests = [body.decode() for _, _, body in model.log]
        print(
            json.dumps({"first": first.events, "second": second.events, "requests": requests, "untouched": untouched})
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
