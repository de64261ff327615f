"""A Chat Completions server on loopback that answers from a script."""

import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ids = itertools.count()


@dataclass
class Turn:
    """One reply. Add turns to put several calls in it."""

    text: str = ""
    calls: list = field(default_factory=list)
    finish: str | None = None
    status: int = 200
    usage: tuple[int, int] | None = None
    raw: bytes | None = None
    gate: threading.Event | None = None  # the reply waits for it

    def __add__(self, other):
        return Turn(self.text + other.text, self.calls + other.calls)

    def body(self):
        if self.raw is not None:
            return self.raw
        if self.status != 200:
            return json.dumps({"error": {"message": self.text}}).encode()
        deltas = [{"content": self.text}] if self.text else []
        for index, (name, arguments) in enumerate(self.calls):
            function = {"name": name, "arguments": arguments}
            deltas.append({"tool_calls": [{"index": index, "id": f"c{next(_ids)}", "function": function}]})
        chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
        finish = self.finish or ("tool_calls" if self.calls else "stop")
        chunks.append({"choices": [{"delta": {}, "finish_reason": finish}]})
        if self.usage:
            chunks.append(
                {"choices": [], "usage": dict(zip(("prompt_tokens", "completion_tokens"), self.usage, strict=True))}
            )
        return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]).encode()


def say(text):
    return Turn(text)


def call(name, /, **arguments):
    return Turn(calls=[(name, json.dumps(arguments))])


def edit(path, old, new, **more):
    return call("Edit", file_path=path, old_string=old, new_string=new, **more)


def write(path, content):
    return call("Write", file_path=path, content=content)


def patch(body):
    return call("ApplyPatch", patch=f"*** Begin Patch\n{body}*** End Patch\n")


def bash(command):
    return call("Bash", command=command)


def outside(command):
    """A command that the model means for the real files."""
    return call("Bash", command=command, outside=True)


def held(turn):
    """The same turn, sent only once its `gate` is set."""
    turn.gate = threading.Event()
    return turn


class LoopbackModel(ThreadingHTTPServer):
    """Serves from a thread. A subclass's `reply(handler)` gives the status and the body for each POST."""

    def __init__(self, handler=None, tls=None, path="/v1"):
        super().__init__(("127.0.0.1", 0), handler or _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}{path}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # a cancelled client hangs up


class ScriptedModel(LoopbackModel):
    """A script's entry is a turn, or a function from the request to one. After the script, it says "Done."."""

    def __init__(self):
        self.script = []
        self.requests = []
        self.headers = []
        self.arrivals = []
        self.connections = set()
        super().__init__()

    def reply(self, handler):
        self.arrivals.append(handler.arrived)
        request = json.loads(handler.body)
        turn = self.script.pop(0) if self.script else say("Done.")
        turn = turn(request) if callable(turn) else turn
        if not _every_call_is_answered(request["messages"]):
            turn = Turn("a tool call has no result, or two", status=400)
        self.connections.add(handler.client_address)
        self.headers.append(handler.headers)
        self.requests.append(request)
        if turn.gate:
            turn.gate.wait(60)
        return turn.status, turn.body()

    @property
    def results(self):
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    @property
    def told(self):
        """The last request's user messages."""
        return "\n".join(str(m["content"]) for m in self.requests[-1]["messages"] if m["role"] == "user")


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


class _Handler(QuietHandler):
    def do_POST(self):
        self.arrived = time.perf_counter()
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        status, body = self.server.reply(self)
        kind = "text/event-stream" if status == 200 else "application/json"
        head = f"HTTP/1.1 {status} -\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\nRetry-After: 0\r\n\r\n"
        self.wfile.write(head.encode() + body)


def _every_call_is_answered(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif message["role"] == "tool" or waiting:
            return False
        else:
            waiting = [each["id"] for each in message.get("tool_calls", ())]
    return not waiting
