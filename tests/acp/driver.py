"""Drives `lsp-agent acp` through the protocol's TypeScript SDK, and validates all that the agent sends."""

import json
import os
import subprocess
import threading
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.support.project import COMMAND, require


def npm_package(name):
    """The folder of a package that `.ci/tools/acp.sh` installs. Without it the test is skipped, except in CI."""
    folder = Path(os.environ.get("ACP_MODULES", "/nonexistent"), name)
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return folder


@cache
def validator(method, is_response):
    """Checks a message's `params` or `result` by the stable schema's definition for its method."""
    definitions = json.loads((npm_package("@agentclientprotocol/sdk") / "schema/v1/schema.json").read_text())["$defs"]
    [name] = [
        name
        for name, each in definitions.items()
        if each.get("x-method") == method and name.endswith("Response") == is_response
    ]
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions})


class AcpEditor:
    def __init__(self, project, *flags, files=True):
        self.project, self.session, self.received, self.questions = project, None, [], []
        sdk = npm_package("@agentclientprotocol/sdk") / "dist/v1/stable/acp.js"
        command = [require("node"), Path(__file__).with_name("client.mjs"), sdk, *COMMAND, "acp", *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=project.home, env=project.env, encoding="utf-8", **pipes)
        self.watchdog = threading.Timer(300, self.process.kill)
        self.watchdog.start()
        access = {"fs": {"readTextFile": files, "writeTextFile": files}}
        self.initialized = self.request("initialize", protocolVersion=1, clientCapabilities=access)

    def order(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)

    def request(self, method, answers=(), **params):
        """Returns the result, or the error's message. An answer is an option's name, or a function that gives one."""
        answers = list(answers)
        self.order(request=method, params=params)
        for line in self.process.stdout:
            report = json.loads(line)
            if message := report.get("received"):
                self.received.append(message)
                if "method" in message:
                    validator(message["method"], False).validate(message["params"])
                elif "result" in message:
                    validator(method, True).validate(message["result"])
            elif question := report.get("asked"):
                self.questions.append(question)
                self._answer(question, answers.pop(0))
            else:
                assert not answers, "a question was never asked"
                return report.get("error") or report["result"]
        raise AssertionError("the agent has gone")

    def _answer(self, question, answer):
        if name := answer() if callable(answer) else answer:
            [id] = [option["optionId"] for option in question["options"] if option["name"] == name]
            self.order(outcome={"outcome": "selected", "optionId": id})
        else:
            self.cancel()
            self.order(outcome={"outcome": "cancelled"})

    def new(self, servers=()):
        result = self.request("session/new", cwd=str(self.project.root), mcpServers=servers)
        self.session = result["sessionId"]
        return result

    def prompt(self, text, *turns, answers=(), blocks=()):
        self.project.model.script[:] = turns
        self.received.clear()
        prompt = [{"type": "text", "text": text}, *blocks]
        return self.request("session/prompt", answers, sessionId=self.session, prompt=prompt)

    def type(self, name, text):
        self.order(type=str(self.project.root / name), text=text)

    def cancel(self):
        self.order(notify="session/cancel", params={"sessionId": self.session})

    def sent(self, method):
        return [message["params"] for message in self.received if message.get("method") == method]

    def updates(self, kind):
        return [each["update"] for each in self.sent("session/update") if each["update"]["sessionUpdate"] == kind]

    def said(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.process.communicate()
        self.watchdog.cancel()
        assert kind or self.process.returncode == 0
