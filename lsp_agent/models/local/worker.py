"""The worker process: gets the model, serves it on loopback, and reports on stdout until its stdin closes.

Its working folder is where models are kept.
"""

import os
import secrets
import sys
from pathlib import Path

import httpx
import msgspec
import xllamacpp

from lsp_agent.errors import ModelError, explain
from lsp_agent.models.local.defaults import USUAL_WINDOW
from lsp_agent.models.local.hub import obtain
from lsp_agent.models.local.model import Failed, Ready, WorkerEvent
from lsp_agent.models.messages import Progress
from lsp_agent.process.children import usable_cores


def serve(path: Path, key: str, window: int) -> "xllamacpp.Server":
    """Starts llama.cpp's server on loopback."""
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx = window
    params.n_parallel = 1
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]  # by default any web page could call it
    params.ui = False
    params.warmup = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # An edit mostly copies the prompt. Checking a run of tokens guessed from it is quicker than making each in turn.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 5, 24
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        log = Path.cwd() / "worker.log"
        raise ModelError(f"{path} is not a whole GGUF model, or does not fit in memory. See {log}.") from error


def _threads() -> int:
    cores = usable_cores()
    return cores if cores <= 4 else cores // 2  # hyper-threads and efficiency cores slow it down


def _window_of(server: "xllamacpp.Server", key: str) -> int:
    """Asks the server for its window, which is no more than the model was trained for."""
    reply = httpx.get(f"{server.listening_address}/props", headers={"Authorization": f"Bearer {key}"}, trust_env=False)
    return int(reply.json()["default_generation_settings"]["n_ctx"])


def main(name: str, asked_window: int) -> None:
    """Serves the model `name` until stdin closes."""
    channel = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # llama.cpp prints

    def report(event: WorkerEvent) -> None:
        channel.write(msgspec.json.encode(event) + b"\n")

    try:
        path = Path(name) if name.endswith(".gguf") else obtain(name, Path.cwd(), report)
        report(Progress(f"Loading {path.stem}"))
        key = secrets.token_urlsafe()
        server = serve(path, key, asked_window or USUAL_WINDOW)
        window = _window_of(server, key)
    except Exception as error:
        report(Failed(explain(error)))
        return
    report(Ready(f"{server.listening_address}/v1", key, window))
    sys.stdin.read()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
