"""From a model's name to something that answers."""

import importlib
import re

import msgspec
from msgspec.structs import replace

from lsp_agent.errors import AgentError, ErrorKind, UsageError
from lsp_agent.models.keys import KeySource, known_keys
from lsp_agent.models.messages import Model, Notice, Report
from lsp_agent.models.presets import PRESETS, PROPRIETARY, UNKNOWN_WINDOW, known_window
from lsp_agent.models.routes import Route, find_route
from lsp_agent.models.wire import Target, Wire
from lsp_agent.settings.providers import ProviderSettings
from lsp_agent.settings.schema import Settings

__all__ = ["Description", "NoModel", "describe", "for_model", "known_keys", "open_model"]


class NoModel(UsageError):
    def __init__(self) -> None:
        super().__init__(
            "No model is configured. Set a provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY, "
            "start Ollama, or choose the model `local` (`--model local`) to run one on this machine.",
            kind="no_model",
        )


class Description(msgspec.Struct, frozen=True):
    model: str | None = None
    reason: str | None = None  # why it was chosen, if it was not named
    address: str | None = None
    key_source: str | None = None
    problem: str | None = None  # with its remedy
    problem_kind: ErrorKind | None = None


async def open_model(settings: Settings, report: Report) -> Model:
    name, reason = await _choose(settings)
    if reason:
        report(Notice(f"Using {name}, as {reason}. Set `model` to choose another."))
    provider, _, id = name.partition("/")
    if provider == "local":
        from lsp_agent.models.local.model import LocalModel

        return LocalModel(id, settings.context_window)
    from lsp_agent.models.remote import RemoteModel

    route = _route(name, settings)
    key = await _key(route)
    return RemoteModel(_wire(await _target(name, route, key, settings)), route, key)


async def describe(settings: Settings) -> Description:
    """What `open_model` would do. It runs `key_command` and asks Ollama for its models, but costs nothing."""
    found = Description()
    try:
        name, reason = await _choose(settings)
        found = Description(name, reason)
        provider, _, id = name.partition("/")
        if provider == "local":
            await (await open_model(settings, lambda _: None)).close()
            return found
        route = _route(name, settings)
        found = replace(found, address=route.shown, key_source=route.key.origin)
        key = await _key(route)
        return replace(found, problem=await _ollama_problem(id, route, key) if provider == "ollama" else None)
    except AgentError as error:
        return replace(found, problem=str(error), problem_kind=error.kind)


def for_model(settings: Settings, name: str) -> Settings:
    """The settings for a second model, such as `quick_model`. `base_url` stays with the first one's provider."""
    same = not settings.model or settings.model.partition("/")[0] == name.partition("/")[0]
    return replace(settings, model=name, base_url=settings.base_url if same else None, context_window=None)


async def _choose(settings: Settings) -> tuple[str, str | None]:
    if settings.model:
        preset = PRESETS.get(settings.model.rstrip("/"))
        return f"{settings.model.rstrip('/')}/{preset.default}" if preset and preset.default else settings.model, None
    for provider, preset in PRESETS.items():
        command = settings.providers.get(provider, ProviderSettings()).key_command
        if preset.default and (origin := KeySource(provider, preset.keys[:1], command).origin):
            return f"{provider}/{preset.default}", f"{origin} is set"
    from lsp_agent.models.ollama import best_model

    route = find_route("ollama", settings)
    if id := await best_model(route, await route.key.read()):
        return f"ollama/{id}", f"Ollama is running at {route.shown}"
    raise NoModel


def _route(name: str, settings: Settings) -> Route:
    provider, _, id = name.partition("/")
    route = find_route(provider, settings)
    if not id:
        raise UsageError(f"The setting `model` is wrong: `{name}` names no model. Use {provider}/ID.")
    return route


async def _key(route: Route) -> str | None:
    key = await route.key.read()
    if not key and route.preset.default and route.url == route.preset.url:
        raise UsageError(f"The provider {route.key.provider} needs a key. {route.key_remedy}", kind="no_key")
    return key


async def _target(name: str, route: Route, key: str | None, settings: Settings) -> Target:
    id, preset = name.partition("/")[2], route.preset
    proprietary = bool(re.match(PROPRIETARY, id.rpartition("/")[2]))
    # An open model on someone's own server has the window that they gave it, and no price.
    own_server = name.startswith(("ollama/", "lmstudio/", "vllm/")) or route.is_nearby
    window = known_window(id) if preset.default or proprietary or not own_server else None
    if own_server and not window:
        preset = replace(preset, prices="")
    prints_calls = own_server and not (proprietary or preset.default)
    if preset.format == "ollama":
        from lsp_agent.models.ollama import details_of, is_hosted

        window, capabilities = await details_of(id, route, key)
        prints_calls = not is_hosted(id, route)
        if capabilities and "vision" not in capabilities:
            preset = replace(preset, media=())
    window = settings.context_window or window or UNKNOWN_WINDOW
    return Target(name, id, preset, window, settings.reasoning, settings.prompt_cache, prints_calls)


def _wire(target: Target) -> Wire:
    """Imports only the format in use."""
    format = target.preset.format
    module = importlib.import_module(f"lsp_agent.models.{format.replace('-', '_')}")
    wire: Wire = getattr(module, format.title().replace("-", ""))(target)
    return wire


async def _ollama_problem(id: str, route: Route, key: str | None) -> str | None:
    from lsp_agent.models.ollama import installed_models

    installed = await installed_models(route, key)
    if installed is None:
        return f"No Ollama answers at {route.shown}. Run `ollama serve`, or correct OLLAMA_HOST."
    return None if {id, f"{id}:latest"} & set(installed) else f"Ollama does not have {id}. Run `ollama pull {id}`."
