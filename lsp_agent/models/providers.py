"""From a model's name to something that answers."""

import asyncio
import importlib
import re

import msgspec
from msgspec.structs import replace

from lsp_agent.errors import AgentError, ErrorKind, ModelError, UsageError
from lsp_agent.models.auth import Auth, KeyAuth
from lsp_agent.models.formats.wire import Target, Wire
from lsp_agent.models.guests import find_guest, is_guest
from lsp_agent.models.keys import KeySource, known_keys
from lsp_agent.models.limits import Limits, PublishedLimits
from lsp_agent.models.messages import Model, Notice, Report
from lsp_agent.models.presets import PRESETS, PROPRIETARY, SHARED_KEYS, TEMPLATE_LEVELS, UNKNOWN_WINDOW
from lsp_agent.models.remedies import SET_UP_IN_TERMINAL, editor_commands
from lsp_agent.models.routes import Route, find_route, first_variable, stored_key_name
from lsp_agent.models.windows import known_window
from lsp_agent.settings.providers import ProviderSettings
from lsp_agent.settings.schema import Settings

__all__ = [
    "MODEL_SETTINGS",
    "Description",
    "NoModel",
    "describe",
    "for_model",
    "has_model",
    "known_keys",
    "open_model",
    "provider_with_a_key",
]

# The settings that are built into an open model.
MODEL_SETTINGS = ("model", "base_url", "providers", "reasoning", "prompt_cache", "context_window", "max_output_tokens")


class NoModel(UsageError):
    """No model is named, and none was found."""

    def __init__(self) -> None:
        remedy = (
            f"Run {SET_UP_IN_TERMINAL}. Or set a provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY, "
            "start Ollama, or choose the model `local` (`--model local`) to run one on this machine."
        )
        if editor_commands.set_up:
            remedy = f"To choose one, run {editor_commands.set_up}."
        super().__init__(f"No model is configured. {remedy}", kind="no_model")


class Description(msgspec.Struct, frozen=True):
    """The model that the settings lead to, or what stands in the way."""

    model: str | None = None
    reason: str | None = None  # why it was chosen, if it was not named
    address: str | None = None
    key_source: str | None = None
    problem: str | None = None  # with its remedy
    problem_kind: ErrorKind | None = None


async def open_model(settings: Settings, report: Report) -> Model:
    """Opens the model that the settings name, or the first that has a key or is running."""
    name, reason = await _choose(settings)
    if reason:
        report(Notice(f"Using {name}, as {reason}. Set `model` to choose another."))
    if is_guest(name):
        raise UsageError(f"{name} is an agent, and this needs a model. Name one with --model or `quick_model`.")
    provider, _, id = name.partition("/")
    if provider == "local":
        from lsp_agent.models.local.model import LocalModel

        return LocalModel(id, settings)
    from lsp_agent.models.remote import RemoteModel

    route = await _route(name, settings)
    # A gateway has its own names and limits, and no agreed way to publish them.
    publishes = route.preset.limits_path and route.url == route.preset.url
    limits = PublishedLimits(route, id) if publishes else None
    wire, auth = await _connect(name, route, settings, limits.known if limits else Limits())
    return RemoteModel(wire, route, auth, limits)


async def describe(settings: Settings) -> Description:
    """Says what `open_model` would do. It runs `key_command` and asks Ollama for its models, but costs nothing."""
    found = Description()
    try:
        name, reason = await _choose(settings)
        found = Description(name, reason)
        if is_guest(name):
            return replace(found, address=find_guest(settings, name).command[0], key_source="its own sign-in")
        provider, _, id = name.partition("/")
        if provider == "local":
            await (await open_model(settings, lambda _: None)).close()
            return found
        route = await _route(name, settings)
        found = replace(found, address=route.shown, key_source=route.key.origin)
        if provider == "ollama":
            await _require_installed(id, route)
            return found
        _, auth = await _connect(name, route, settings, Limits())
        return replace(found, key_source=auth.origin)
    except AgentError as error:
        return replace(found, problem=str(error), problem_kind=error.kind)


def for_model(settings: Settings, name: str) -> Settings:
    """Returns the settings for a second model, such as `quick_model`.

    `base_url` stays with the first one's provider.
    """
    same = not settings.model or settings.model.partition("/")[0] == name.partition("/")[0]
    base_url = settings.base_url if same else None
    return replace(settings, model=name, base_url=base_url, context_window=None, max_output_tokens=None)


def provider_with_a_key(settings: Settings) -> tuple[str, str]:
    """Returns the first hosted provider that has a key, and the reason to give. Both are empty if there is none."""
    for provider, preset in PRESETS.items():
        if not preset.default:
            continue
        command = settings.providers.get(provider, ProviderSettings()).key_command
        variables = tuple(name for name in preset.keys if name not in SHARED_KEYS)
        if origin := KeySource(provider, variables, command, stored_key_name(provider, preset.url)).origin:
            return provider, f"{origin} is set" if command or origin in variables else "its key is stored"
    return "", ""


async def has_model(settings: Settings) -> bool:
    """Whether a model is named or can be found."""
    try:
        await _choose(settings)
    except NoModel:
        return False
    return True


async def _choose(settings: Settings) -> tuple[str, str | None]:
    if settings.model:
        preset = PRESETS.get(settings.model.rstrip("/"))
        return f"{settings.model.rstrip('/')}/{preset.default}" if preset and preset.default else settings.model, None
    provider, reason = provider_with_a_key(settings)
    if provider:
        return f"{provider}/{PRESETS[provider].default}", reason
    from lsp_agent.models.ollama_models import best_model

    route = find_route("ollama", settings)
    if id := await best_model(route, await route.key.read()):
        return f"ollama/{id}", f"Ollama is running at {route.shown}"
    raise NoModel


async def _route(name: str, settings: Settings) -> Route:
    provider, _, id = name.partition("/")
    if provider == "bedrock":  # it imports botocore, and reads the AWS profile
        route = await asyncio.to_thread(find_route, provider, settings)
    else:
        route = find_route(provider, settings)
    if not id:
        text = f"The setting `model` is wrong: `{name}` names no model. Use {provider}/ID."
        raise UsageError(text, kind="unknown_model")
    return route


async def _connect(name: str, route: Route, settings: Settings, published: Limits) -> tuple[Wire, Auth]:
    """How requests to the model are written, and how they are authenticated."""
    key = await route.key.read()
    if not key and route.preset.default and route.url == route.preset.url:
        raise UsageError(f"The provider {route.key.provider} needs a key. {route.key_remedy}", kind="no_key")
    target = await _target(name, route, key, settings, published)
    auth: Auth | None = None
    if route.takes_cloud_credentials and route.preset.cloud == "aws":
        from lsp_agent.models.clouds.bedrock import AwsAuth

        auth = await asyncio.to_thread(AwsAuth, route.region)
    elif route.takes_cloud_credentials:
        from lsp_agent.models.clouds.vertex import GoogleAuth

        auth = google = await asyncio.to_thread(GoogleAuth)
        target = replace(target, project=target.project or google.project or "")
    if route.preset.cloud == "google" and not target.project:
        raise UsageError("The provider vertex needs a project. Set GOOGLE_CLOUD_PROJECT or `providers.vertex.project`.")
    wire = _wire(target)
    return wire, auth or KeyAuth(route.key, key, wire.key_headers)


def _is_small(name: str) -> bool:
    """Whether a name such as `qwen3:4b` or `SmolLM2-360M` states fewer than five billion parameters."""
    sizes = re.findall(r"(?<![a-z\d.])(\d+(?:\.\d+)?)(b|(?<=\d{3})m)(?![a-z\d])", name.lower())
    return bool(sizes) and all(unit == "m" or float(number) < 5 for number, unit in sizes)


async def _target(name: str, route: Route, key: str | None, settings: Settings, published: Limits) -> Target:
    provider, _, id = name.partition("/")
    preset, table = route.preset, settings.providers.get(provider, ProviderSettings())
    is_hosted = bool(preset.default or preset.cloud or re.match(PROPRIETARY, id.rpartition("/")[2]))
    # An open model on someone's own server has the window that they gave it, and no price.
    on_own_server = not is_hosted and (provider in ("ollama", "lmstudio", "vllm") or route.is_nearby)
    window, prints_calls, size = None, on_own_server, ""
    if on_own_server:
        preset = replace(preset, prices="", levels=TEMPLATE_LEVELS)
    if preset.format == "ollama":
        from lsp_agent.models import ollama_models

        window, capabilities, size = await ollama_models.details_of(id, route, key)
        prints_calls = not ollama_models.is_hosted(id, route)
        if capabilities and "vision" not in capabilities:
            preset = replace(preset, media=())
    elif not (on_own_server or settings.context_window):
        window = published.window or await asyncio.to_thread(known_window, id, preset.prices)
    return Target(
        name,
        id,
        preset,
        settings.context_window or window or UNKNOWN_WINDOW,
        settings.reasoning,
        settings.prompt_cache,
        prints_calls,
        is_small=prints_calls and _is_small(size or id),
        has_chosen_window=bool(settings.context_window),
        max_output_tokens=settings.max_output_tokens,
        published_reply_limit=published.reply,
        # On one's own server, a limit was set on purpose.
        states_reply_limit=None if preset.format == "chat-completions" and not on_own_server else False,
        project=table.project or first_variable("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"),
        region=route.region,
        options=table.extra_body,
    )


def _wire(target: Target) -> Wire:
    """Imports only the format in use."""
    format = target.preset.format
    if target.preset.cloud == "aws":
        module, name = "clouds.bedrock", "Bedrock"
    elif target.preset.cloud == "google":
        module, name = "clouds.vertex", "VertexClaude" if target.id.startswith("claude") else "VertexGemini"
    else:
        module, name = "formats." + format.replace("-", "_"), format.title().replace("-", "")
    wire: Wire = getattr(importlib.import_module(f"lsp_agent.models.{module}"), name)(target)
    return wire


async def _require_installed(id: str, route: Route) -> None:
    from lsp_agent.models.ollama_models import installed_models

    installed = await installed_models(route, await route.key.read())
    if installed is None:
        text = f"No Ollama answers at {route.shown}. Run `ollama serve`, or correct OLLAMA_HOST."
        raise ModelError(text, kind="network")
    if not {id, f"{id}:latest"} & set(installed):
        raise ModelError(f"Ollama does not have {id}. Run `ollama pull {id}`.", kind="unknown_model")
