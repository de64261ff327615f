"""The process that holds the VM. Each script gets a new WebAssembly instance, which has no files and no network.

quickjs-rs's own limits do not hold. Wasmtime caps the memory, through private names that pin its version, and the
parent keeps the time and kills this process.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import wasmtime
from quickjs_rs import Runtime, _wasmtime

from lsp_agent import storage
from lsp_agent.tools.codemode.protocol import LENGTH, MEMORY, framed

_STACK = 2 << 20  # the most that Wasmtime takes; its default is used up by under a thousand nested calls
_PRELUDE = Path(__file__).with_name("prelude.js").read_text(encoding="utf-8")


def _configure_engine(folder: Path) -> None:
    """`folder` caches the compiled QuickJS, which takes far longer to make than to load."""
    config = wasmtime.Config()
    config.max_wasm_stack = _STACK
    with suppress(OSError, wasmtime.WasmtimeError):  # then it is compiled every time
        directory = json.dumps(str(folder / "compiled"), ensure_ascii=False)
        storage.write_private(folder / "config.toml", f"[cache]\ndirectory = {directory}\n".encode())
        config.cache = str(folder / "config.toml")
    _wasmtime._SHARED_ENGINE = wasmtime.Engine(config)


def _serve_one_script(inbox: BinaryIO, outbox: BinaryIO) -> None:
    """Passes messages to and from one script. An empty message ends the script."""

    def emit(message: str) -> None:
        outbox.write(framed(message.encode()))
        outbox.flush()

    with Runtime(memory_limit=None, stack_limit=None) as runtime, runtime.new_context(timeout=float("inf")) as context:
        engine = context._engine_ctx
        engine._inst.store.set_limits(memory_size=MEMORY)
        context.register("emit", emit)
        with context.eval_handle(_PRELUDE) as receive:
            while True:
                emit('{"type": "idle"}')
                if not (head := inbox.read(LENGTH.size)):
                    sys.exit()
                if not (message := inbox.read(*LENGTH.unpack(head))):
                    return
                try:
                    receive.call(message.decode()).dispose()
                    while engine.run_pending_jobs() > 0:
                        pass
                except Exception as error:
                    emit(json.dumps({"type": "failed", "error": _cause(str(error)), "fatal": True}))
                    os._exit(1)  # an instance that has trapped cannot even be closed


def _cause(trap: str) -> str:
    if "stack" in trap or "out of bounds" in trap:
        return "InternalError: the VM's stack is used up. Recurse less deeply."
    return f"The VM stopped, perhaps for want of memory: {' '.join(trap.split())[-200:]}"


def main() -> None:
    """Runs one script after another, until standard input closes."""
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the VM inherits stdout
    _configure_engine(Path(sys.argv[1]))

    def serve() -> None:
        while True:
            _serve_one_script(sys.stdin.buffer, outbox)

    threading.stack_size(4 * _STACK)  # on Windows, the main thread has less than the VM may use
    threading.Thread(target=serve).start()


if __name__ == "__main__":
    main()
