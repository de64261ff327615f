"""Where a model's requests go, and which key may go with them."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from lsp_agent.errors import UsageError
from lsp_agent.models.keys import KeySource, remember_secret
from lsp_agent.models.presets import GENERIC_KEY, PRESETS, Preset
from lsp_agent.models.remedies import SET_UP_IN_TERMINAL, editor_commands
from lsp_agent.settings.providers import ProviderSettings
from lsp_agent.settings.schema import Settings


class Route(NamedTuple):
    """A provider's address, and what may be sent there."""

    preset: Preset
    url: str
    key: KeySource
    key_remedy: str
    stall_seconds: float | None = None
    headers: tuple[tuple[str, str], ...] = ()
    region: str = ""  # of a cloud
    takes_cloud_credentials: bool = False

    @property
    def shown(self) -> str:
        """The address without the password or query that it may hold."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_nearby(self) -> bool:
        """Whether it is on this machine or its private network."""
        import ipaddress

        host = urlsplit(self.url).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith((".local", ".lan", ".internal", ".localhost", ".home.arpa"))


def find_route(provider: str, settings: Settings) -> Route:
    """Works out a provider's route from the settings and the environment."""
    if provider not in PRESETS and provider not in settings.providers:
        raise UsageError(
            f"The setting `model` is wrong: there is no provider `{provider}`. "
            f"Use PROVIDER/ID with one of {', '.join({**PRESETS, **settings.providers})}; or use local.",
            kind="unknown_model",
        )
    table = settings.providers.get(provider, ProviderSettings())
    preset = PRESETS.get(provider, Preset(keys=(GENERIC_KEY,) if settings.base_url else ()))
    region = _region(provider, preset, table)
    own = table.base_url or _from_environment(preset) or preset.url or _cloud_url(preset, region)
    url = settings.base_url or own
    if not url:
        where = preset.url_variable or "`base_url`, such as http://localhost:8080/v1"
        raise UsageError(f"The provider {provider} needs an address. Set {where}.", kind="unknown_model")
    if provider == "azure" and not urlsplit(url).path.strip("/"):
        url = f"{url.rstrip('/')}/openai/v1"
    if provider == "azure" and "/openai/deployments/" in url:  # Azure's older address has no Responses
        preset = replace(preset, format="chat-completions")
    preset = replace(preset, format=table.format or preset.format)

    # `base_url` may be left over from another provider, so it has no claim to this one's key, or to its headers.
    if _origin(url) != _origin(own or (url if provider == "openai-compatible" else "")):
        remedy = f"Set {GENERIC_KEY}, or give the address as `providers.{provider}.base_url` to send it that key."
        if editor_commands.set_key:
            remedy = f"To give a key for this address, run {editor_commands.set_key}."
        key = KeySource(provider, (GENERIC_KEY,), stored_as=stored_key_name(provider, url))
        return Route(preset, url, key, remedy, table.stall_seconds, region=region)
    key = KeySource(provider, preset.keys, table.key_command, stored_key_name(provider, url))
    remedy = _key_remedy(key, preset)
    headers = _headers(provider, preset, table)
    return Route(preset, url, key, remedy, table.stall_seconds, headers, region, bool(preset.cloud and not key.origin))


def stored_key_name(provider: str, url: str) -> str:
    """Names a stored key by its provider and address, so that it can go nowhere else."""
    scheme, host, port = _origin(url)
    return f"{provider} {scheme}://{host}:{port}" if port else f"{provider} {scheme}://{host}"


def _key_remedy(key: KeySource, preset: Preset) -> str:
    """Says what to do if the key is missing or refused."""
    origin = key.origin
    if preset.cloud and not origin:
        return "Check the credentials, and that they may use this model in this region."
    if preset.cloud or key.command:
        return "Check the API key."
    if editor_commands.set_key:
        return f"To give {'another' if origin else 'a'} key, run {editor_commands.set_key}."
    if origin in key.variables:
        return "Check the API key."
    if origin:
        return f"To give another key, run {SET_UP_IN_TERMINAL}."
    places = " or ".join([*preset.keys[:1], f"`providers.{key.provider}.key_command`"])
    return f"Set {places}, or run {SET_UP_IN_TERMINAL}."


def _headers(provider: str, preset: Preset, table: ProviderSettings) -> tuple[tuple[str, str], ...]:
    """The user's own headers, with each `${VARIABLE}` filled in."""

    def variable(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise UsageError(f"`providers.{provider}.headers` needs the variable {found[1]}. Set it.", kind="no_key")
        remember_secret(value)
        return value

    lines = os.environ.get(preset.headers_variable, "").splitlines()
    pairs = [(name.strip(), value.strip()) for name, colon, value in (line.partition(":") for line in lines) if colon]
    pairs += [(name, re.sub(r"\$\{(\w+)\}", variable, value).strip()) for name, value in table.headers.items()]
    for name, value in pairs:
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
            raise UsageError(f"The header {name!r} for {provider} has characters that no header may have.")
        if re.search(r"auth|key|token|secret|cookie", name, re.IGNORECASE):
            remember_secret(value.rpartition(" ")[2])
    return tuple(pairs)


def _region(provider: str, preset: Preset, table: ProviderSettings) -> str:
    if not preset.cloud:
        return ""
    if preset.cloud == "google":
        region = table.region or first_variable("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
    else:
        from lsp_agent.models.clouds.bedrock import profile_region

        region = table.region or first_variable("AWS_REGION", "AWS_DEFAULT_REGION") or profile_region() or ""
    if not region:
        raise UsageError(f"The provider {provider} needs a region. Set AWS_REGION or `providers.{provider}.region`.")
    if not re.fullmatch(r"[a-z0-9-]+", region):  # it becomes part of the host's name
        raise UsageError(f"{region!r} is not a region. Correct it, or set `providers.{provider}.region`.")
    return region


def _cloud_url(preset: Preset, region: str) -> str:
    if not preset.cloud:
        return ""
    if preset.cloud == "aws":
        return f"https://bedrock-runtime.{region}.amazonaws.com"
    if region == "global":
        return "https://aiplatform.googleapis.com"
    if region in ("us", "eu"):
        return f"https://aiplatform.{region}.rep.googleapis.com"
    return f"https://{region}-aiplatform.googleapis.com"


def first_variable(*names: str) -> str:
    """Returns the value of the first of these environment variables that is set."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _from_environment(preset: Preset) -> str:
    value = os.environ.get(preset.url_variable, "").strip()
    if not value or "://" in value:
        return value
    if preset.format != "ollama":
        raise UsageError(f"{preset.url_variable} must start with https:// or http://.")
    host, slash, path = value.partition("/")  # Ollama takes HOST, :PORT or both
    port = "" if ":" in host.rpartition("]")[2] else ":11434"
    return f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{port}{slash}{path}"


def _origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port
    except ValueError:
        raise UsageError("The model's address has a wrong host or port. Correct `base_url`.") from None
