"""What a running Ollama says of the models that it has."""

from contextlib import aclosing
from typing import Any, NamedTuple

from lsp_agent.models.formats.ollama import Ollama
from lsp_agent.models.formats.wire import Json
from lsp_agent.models.http import Endpoint
from lsp_agent.models.local.defaults import USUAL_WINDOW
from lsp_agent.models.routes import Route

_PROBED = 8


class Details(NamedTuple):
    """What Ollama says of a model."""

    window: int = USUAL_WINDOW
    capabilities: tuple[str, ...] | None = None  # None if the server does not say
    size: str = ""  # its number of parameters, such as 3.2B


async def details_of(model: str, route: Route, key: str | None) -> Details:
    """Asks Ollama about a model."""
    shown = await _ask(route, key, "/api/show", {"model": model})
    info = shown.get("model_info") or {}
    trained = info.get(f"{info.get('general.architecture')}.context_length") or USUAL_WINDOW
    capabilities = tuple(shown["capabilities"]) if shown.get("capabilities") else None
    size = str((shown.get("details") or {}).get("parameter_size") or "")
    return Details(trained if is_hosted(model, route) else min(trained, USUAL_WINDOW), capabilities, size)


async def installed_models(route: Route, key: str | None) -> list[str] | None:
    """Returns the installed models, newest first, or None if no Ollama answers."""
    listed = await _ask(route, key, "/api/tags")
    return [model["name"] for model in listed["models"] or ()] if "models" in listed else None


async def best_model(route: Route, key: str | None) -> str | None:
    """Returns the newest model that runs on that machine and calls tools, or else can chat."""
    names = [name for name in await installed_models(route, key) or () if not name.endswith("cloud")][:_PROBED]
    able = {name: (await details_of(name, route, key)).capabilities or ("completion",) for name in names}
    return next((name for wanted in ("tools", "completion") for name in names if wanted in able[name]), None)


def is_hosted(model: str, route: Route) -> bool:
    """Whether the model runs in Ollama's cloud."""
    return model.endswith("cloud") or route.shown.startswith("https://ollama.com")


async def _ask(route: Route, key: str | None, path: str, body: Any = None) -> Json:
    async with aclosing(Endpoint(route)) as endpoint:
        answer = await endpoint.fetch(endpoint.url(path, Ollama.version), Ollama.key_headers(key) if key else {}, body)
    return answer if isinstance(answer, dict) else {}
