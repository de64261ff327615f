"""A guest that runs the next piece of Python from SCRIPT for each prompt, and logs what it is sent to LOG."""

import json
import os
import sys
import time  # noqa: F401  (for scripts)
from pathlib import Path

script, log = Path(os.environ["SCRIPT"]), Path(os.environ["LOG"])


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with log.open("a") as file:
        file.write(line)
    return json.loads(line)


def ask(method, **params):
    send(id="q", method=method, params={"sessionId": "s", **params})
    reply = receive()
    return reply.get("result") or reply.get("error")


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": str(text)})


def may(**call):
    options = [{"optionId": kind, "name": kind.title(), "kind": kind} for kind in ("reject_once", "allow_once")]
    reply = ask("session/request_permission", toolCall={"toolCallId": "c", "title": "A call", **call}, options=options)
    return reply["outcome"]["optionId"] == "allow_once"


while message := receive():
    result = {"sessionId": "s"}
    if message["method"] == "initialize":
        result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    elif os.environ.get("SIGNED_OUT"):
        send(id=message["id"], error={"code": -32000, "message": "Authentication required"})
        continue
    elif message["method"] == "session/load":
        say("An old answer.")
    elif message["method"] == "session/prompt":
        step, *rest = json.loads(script.read_text()) or ["say('Done.')"]
        script.write_text(json.dumps(rest))
        result = {"stopReason": "end_turn"}
        exec(step)
    send(id=message["id"], result=result)
