"""Starts the worker on first use, and talks to it as to any Chat Completions server."""

import asyncio
import importlib.util
import os
import sys

import msgspec

from lsp_agent import storage
from lsp_agent.errors import ModelError, UsageError
from lsp_agent.models.auth import KeyAuth, bearer
from lsp_agent.models.formats.chat_completions import ChatCompletions
from lsp_agent.models.formats.encoder import Encoder
from lsp_agent.models.formats.wire import Target
from lsp_agent.models.keys import KeySource
from lsp_agent.models.local.defaults import USUAL_WINDOW
from lsp_agent.models.messages import AssistantMessage, ModelEvent, Notice, Progress, Report, Request, Retrying, Tagged
from lsp_agent.models.presets import TEMPLATE_LEVELS, Preset
from lsp_agent.models.remedies import missing_extra
from lsp_agent.models.remote import RemoteModel
from lsp_agent.models.routes import Route
from lsp_agent.process.children import end, spawn
from lsp_agent.settings.schema import Settings

OPTIONS = {"temperature": 0, "max_tokens": 2048}  # a small model that rambles on a CPU could do so for an hour
_THINKING_REPLY_TOKENS = 8192
_PRESET = Preset(media=(), levels=TEMPLATE_LEVELS)


class Ready(Tagged, frozen=True, tag="ready"):
    """The worker is serving the model."""

    url: str
    key: str
    window: int


class Failed(Tagged, frozen=True, tag="failed"):
    """The worker could not get or load the model."""

    text: str


WorkerEvent = Ready | Failed | Notice | Progress


class LocalModel:
    """Runs a model in a worker process, which starts with the first request."""

    reads_slowly = is_small = True

    def __init__(self, name: str, settings: Settings) -> None:
        """`name` is a GGUF file, a hub repository, or empty for the default."""
        if not all(map(importlib.util.find_spec, ("xllamacpp", "huggingface_hub", "gguf"))):
            raise UsageError(missing_extra("The embedded model", "local"), kind="no_model")
        if name.endswith(".gguf"):
            name = os.path.abspath(os.path.expanduser(name))
            if not os.path.isfile(name):
                raise UsageError(f"There is no model file {name}. Correct the setting `model`.", kind="unknown_model")
        self._settings, self._arguments = settings, [name, str(settings.context_window or 0)]
        self.window = settings.context_window or USUAL_WINDOW  # until the worker has read the model's own
        self.name = f"local/{name}".removesuffix("/")
        self._starting = asyncio.Lock()
        self._worker: asyncio.subprocess.Process | None = None
        self._server: RemoteModel | None = None

    def body(self, request: Request) -> bytes:
        return (self._server or Encoder(self._wire())).body(request)

    async def reply(self, request: Request, report: Report) -> AssistantMessage:
        async with self._starting:
            if not (self._server and self._worker and self._worker.returncode is None):
                await self.close()
                try:
                    self._server = await self._start(report)
                    await self._server.fit_chat_template()
                except BaseException:
                    await self.close()
                    raise
        worker = self._worker

        def watch(event: ModelEvent) -> None:
            if isinstance(event, Retrying) and worker and worker.returncode is not None:
                raise ModelError("The embedded model stopped, perhaps for lack of memory. Lower `context_window`.")
            report(event)

        return await self._server.reply(request, watch)

    async def close(self) -> None:
        if self._server:
            await self._server.close()
        if self._worker:
            await end(self._worker)
        self._server = self._worker = None

    def _wire(self) -> ChatCompletions:
        reasoning = self._settings.reasoning or "off"  # thinking takes minutes on a CPU, so it must be asked for
        usual = OPTIONS["max_tokens"] if reasoning == "off" else _THINKING_REPLY_TOKENS
        options = OPTIONS | {"max_tokens": self._settings.max_output_tokens or usual}
        target = Target(self.name, "local", _PRESET, self.window, reasoning, prints_calls=True, options=options)
        return ChatCompletions(target)

    async def _start(self, report: Report) -> RemoteModel:
        folder = storage.private_folder(storage.home("cache") / "models")
        command = [sys.executable, "-P", "-m", "lsp_agent.models.local.worker", *self._arguments]
        with open(folder / "worker.log", "wb", opener=storage.private_opener) as log:
            self._worker = await spawn(command, cwd=folder, stdin=asyncio.subprocess.PIPE, stderr=log)
        assert self._worker.stdout
        async for line in self._worker.stdout:
            event: WorkerEvent = msgspec.json.Decoder(WorkerEvent).decode(line)
            if isinstance(event, Ready):
                report(Progress("Thinking"))
                self.window = event.window
                route = Route(_PRESET, event.url, KeySource("local"), "")
                return RemoteModel(self._wire(), route, KeyAuth(route.key, event.key, bearer))
            if isinstance(event, Failed):
                raise ModelError(event.text)
            report(event)
        raise ModelError(f"The embedded model stopped while loading. See {folder / 'worker.log'}.")
