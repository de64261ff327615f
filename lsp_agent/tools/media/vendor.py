"""Who makes each kind of media, and the requests to them. Only `Vendor.headers` ever holds a key."""

import asyncio
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.models.failures import error_text
from lsp_agent.models.http import Endpoint, httpx  # type: ignore[attr-defined]
from lsp_agent.models.routes import Route, find_route
from lsp_agent.settings.schema import Settings

T = TypeVar("T")
Kind = Literal["image", "video", "speech"]
LARGEST_OUTPUT = 256 << 20

# The default models, in the order in which providers are chosen.
MODELS: dict[Kind, dict[str, str]] = {
    "image": {"openai": "gpt-image-2.6-flare", "xai": "grok-imagine-image-2.0"},
    "video": {"qwen": "happyhorse-1.1", "xai": "grok-imagine-video-1.5"},
    "speech": {"qwen": "cosyvoice-v3-flash", "xai": ""},
}


class Declined(Refusal):
    """The request was turned down, or never left: nothing was made."""

    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status


class Uncertain(Refusal):
    """The request may have been carried out."""


class Vendor(Endpoint):
    """Sends requests to one provider of images, video or speech."""

    def __init__(self, name: str, model: str, route: Route) -> None:
        super().__init__(route)
        self.name, self.model, self.route = name, model, route
        self.headers: dict[str, str] = {}

    def __str__(self) -> str:
        return f"{self.name}/{self.model}".rstrip("/")

    async def sign_in(self) -> None:
        """Reads the key, for the requests that follow."""
        self.headers = {"Authorization": f"Bearer {await self.route.key.read()}", **dict(self.route.headers)}

    def address(self, path: str) -> httpx.URL:
        """Returns the URL of an API path.

        Qwen's configured address is that of its chat API, which lies beside this one.
        """
        return self.url(path, "/compatible-mode/v1" if self.name == "qwen" else "")

    async def send(self, path: str, body: Any = None, headers: Mapping[str, str] = {}) -> httpx.Response:
        """Sends a GET, or with a body a POST. It is sent once, and follows no redirect."""
        client, method = await self.open(), "GET" if body is None else "POST"
        doubt = "" if body is None else " It may have been charged, so it was not sent again."
        try:
            reply = await client.request(method, self.address(path), json=body, headers={**self.headers, **headers})
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Declined(f"{self.route.shown} cannot be reached ({cause(error)}). Check the network.") from None
        except httpx.HTTPError as error:
            raise Uncertain(f"The reply from {self.name} broke off ({cause(error)}).{doubt}") from None
        if reply.is_success:
            return reply
        try:
            text = f"{self.name} answered {reply.status_code}: {error_text(reply.json())}."
        except ValueError:
            text = f"{self.name} answered {reply.status_code}: {error_text(reply.text) or reply.reason_phrase}."
        if reply.is_server_error:
            raise Uncertain(text + doubt)
        if reply.status_code in (401, 403):
            text += f" {self.route.key_remedy}"
        raise Declined(text, reply.status_code)

    async def ask(self, path: str, kind: type[T], body: Any = None, headers: Mapping[str, str] = {}) -> T:
        """Sends a request, and decodes its JSON reply as `kind`."""
        reply = await self.send(path, body, headers)
        try:
            return msgspec.json.decode(reply.content, type=kind)
        except msgspec.MsgspecError as error:
            raise Uncertain(f"{self.name} gave a reply that is not of its usual form ({cause(error)}).") from None

    async def download(self, url: str) -> bytes:
        """Fetches a finished file, with a separate client that has no key."""

        async def require_remote(request: httpx.Request) -> None:
            if self.route._replace(url=str(request.url)).is_nearby and not self.route.is_nearby:
                raise Refusal(f"{self.name} gave an address on your own network, which was not fetched.")

        data = bytearray()
        try:
            async with await self._downloader(url) as client:
                client.event_hooks["request"] = [require_remote]
                async with client.stream("GET", url, follow_redirects=True) as reply:
                    if not reply.is_success:
                        raise Uncertain(f"The download was answered with {reply.status_code}.")
                    async for chunk in reply.aiter_bytes():
                        data += chunk
                        if len(data) > LARGEST_OUTPUT:
                            raise Refusal(f"The download is over the limit of {LARGEST_OUTPUT >> 20} MB.")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Uncertain(f"The download broke off ({cause(error)}).") from None
        return bytes(data)

    async def _downloader(self, url: str) -> httpx.AsyncClient:
        # Certificates are checked even if the first address is plain, since it may redirect.
        return await asyncio.to_thread(Endpoint(self.route._replace(url=url)).new_client, True)


def choose(kind: Kind, asked: str | None, settings: Settings) -> Vendor:
    """Picks the provider that the call names, else the setting's, else the first that has a key."""
    preferred, _, model = (getattr(settings.media, kind) or "").partition("/")
    own_addresses = replace(settings, base_url=None)  # that one is the chat model's
    candidates = [asked or preferred] if asked or preferred else MODELS[kind]
    routes = {name: find_route(name, own_addresses) for name in candidates}
    for name, route in routes.items():
        if route.key.origin:
            return Vendor(name, (name == preferred and model) or MODELS[kind][name], route)
    variables = " or ".join(route.preset.keys[0] for route in routes.values())
    raise Refusal(f"Generating {kind} needs a key. Set {variables}, or that provider's `key_command`.")


def cause(error: BaseException) -> str:
    """Describes an error in a few words, with keys masked."""
    return error_text(error) or type(error).__name__
