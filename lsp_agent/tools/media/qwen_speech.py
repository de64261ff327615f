"""Speech from DashScope's WebSocket."""

import asyncio
import json
import uuid
from collections.abc import Mapping

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from lsp_agent.errors import Refusal
from lsp_agent.models.failures import error_text
from lsp_agent.models.proxies import proxy_for
from lsp_agent.tools.media.vendor import LARGEST_OUTPUT, Vendor, cause

_STALL_SECONDS = 120


class _Header(msgspec.Struct):
    event: str
    error_code: str = ""
    error_message: str = ""


class _Event(msgspec.Struct):
    header: _Header


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # the key goes to one address


async def speak(vendor: Vendor, text: str, parameters: Mapping[str, object]) -> bytes:
    """Has Qwen speak `text`, and returns the audio."""
    url = vendor.address("/api-ws/v1/inference")
    url = url.copy_with(scheme=url.scheme.replace("http", "ws"))
    proxy = None if vendor.route.is_nearby else proxy_for(vendor.route.url)
    try:
        socket = await _Connect(str(url), additional_headers=vendor.headers, max_size=LARGEST_OUTPUT, proxy=proxy)
    except InvalidStatus as error:
        status = error.response.status_code
        remedy = f" {vendor.route.key_remedy}" if status in (401, 403) else ""
        raise Refusal(f"qwen answered {status}.{remedy}") from None
    except (OSError, WebSocketException) as error:
        raise Refusal(f"{vendor.route.shown} cannot be reached ({cause(error)}). Check the network.") from None
    task_id = str(uuid.uuid4())

    async def send(action: str, **payload: object) -> None:
        header = {"action": action, "task_id": task_id, "streaming": "duplex"}
        await socket.send(json.dumps({"header": header, "payload": payload}))

    task = {"task_group": "audio", "task": "tts", "function": "SpeechSynthesizer", "model": vendor.model}
    try:
        async with socket:
            await send("run-task", **task, input={}, parameters={"text_type": "PlainText", **parameters})
            await _audio_until("task-started", socket)
            await send("continue-task", input={"text": text})
            await send("finish-task", input={})
            return await _audio_until("task-finished", socket)
    except (OSError, WebSocketException, msgspec.MsgspecError) as error:
        raise Refusal(f"The speech broke off ({cause(error)}). It may have been charged; nothing was saved.") from None


async def _audio_until(event: str, socket: ClientConnection) -> bytes:
    audio = bytearray()
    while len(audio) <= LARGEST_OUTPUT:
        message = await asyncio.wait_for(socket.recv(), _STALL_SECONDS)
        if isinstance(message, bytes):
            audio += message
        elif (header := msgspec.json.decode(message, type=_Event).header).event == event:
            return bytes(audio)
        elif header.event == "task-failed":
            raise Refusal(f"qwen failed: {error_text(f'{header.error_code} {header.error_message}')}.")
    raise Refusal(f"The speech is over the limit of {LARGEST_OUTPUT >> 20} MB. Split the text.")
