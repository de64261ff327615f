"""The steps of a first run: a model, its key, and trust. Each front end asks for them in its own way."""

import os
from typing import Literal

import msgspec

from lsp_agent.agent.session.session import Session
from lsp_agent.errors import UsageError
from lsp_agent.models import extras
from lsp_agent.models.guests import installed_guests, is_guest
from lsp_agent.models.keys import require_plausible_key
from lsp_agent.models.local.defaults import CHOICES
from lsp_agent.models.presets import PRESETS, Preset
from lsp_agent.models.providers import provider_with_a_key
from lsp_agent.models.routes import Route, find_route
from lsp_agent.models.stored_keys import keys_file, store_key
from lsp_agent.settings.load import user_file
from lsp_agent.settings.save import save_model
from lsp_agent.settings.trust import grant_trust

_FIRST = ("anthropic", "openai", "gemini", "local", "ollama", "openai-compatible")
_WITHOUT_A_DEFAULT = {
    "azure": "A deployment on Azure OpenAI",
    "bedrock": "Claude on Amazon Bedrock, with your AWS credentials",
    "vertex": "Google Vertex, with your Google credentials",
    "ollama": "A model that your Ollama has",
    "lmstudio": "A model that your LM Studio has",
    "vllm": "A model that your vLLM serves",
    "openai-compatible": "Any Chat Completions server, by its address",
}


class Provider(msgspec.Struct, frozen=True):
    """One answer to "Which provider?", and what else has to be asked for it."""

    name: str
    description: str
    needs_id: bool = False  # it has no default model
    needs_address: bool = False
    packages: tuple[str, ...] = ()  # what choosing it installs


class KeyNeed(msgspec.Struct, frozen=True):
    """The key that the model in use takes."""

    provider: str
    address: str
    variable: str  # the one that may hold it, or empty
    state: Literal["set", "missing", "optional"]


class Steps(msgspec.Struct, frozen=True):
    """What there is to choose from, and how far the set-up has got."""

    providers: list[Provider]
    key: KeyNeed | None  # None if the model takes none that could be typed
    root: str
    trusted: bool
    trust_question: str


class FirstRun:
    """Describes the steps, and saves the answers."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def steps(self) -> Steps:
        """Reads the settings again, and says what is left to ask."""
        configuration = self._session.config.reload()
        root = self._session.workspace.root
        question = self._trust_question(configuration.wanted)
        return Steps(self._providers(), self._key_need(), str(root), configuration.trusted, question)

    async def choose_model(self, model: str, base_url: str | None = None) -> None:
        """Installs the packages that a model needs, and saves it in the user's settings."""
        config, provider = self._session.config, model.partition("/")[0]
        if base_url is not None and not base_url.startswith(("http://", "https://")):
            raise UsageError("The address must start with https:// or http://.")
        await extras.install_packages(provider)
        save_model(model, base_url)
        config.overrides.pop("model", None)  # an earlier /model
        settings = config.reload().settings
        # Going on would store the key for the wrong provider or address.
        if settings.model != model or (base_url and settings.base_url != base_url):
            raise UsageError(
                f"{model} is saved in {user_file()}, but another `model` or `base_url` comes first. Take it out of "
                "your environment (LSP_AGENT_MODEL, LSP_AGENT_BASE_URL), the editor's settings or the project's."
            )

    def store_key(self, key: str) -> str:
        """Stores a key for the model in use. Returns what to tell the user."""
        if not (route := self._route()):
            raise UsageError("The model in use takes no key that could be stored. Choose a provider first.")
        if not (key := key.strip()):
            raise UsageError("The key is empty.")
        require_plausible_key(key, "That key")
        store_key(route.key.stored_as, key)
        told = f"The key is in {keys_file()}, which only you can read."
        shadowing = [name for name in route.key.variables if os.environ.pop(name, "").strip()]
        if shadowing:
            told += f" Unset {' and '.join(shadowing)}, or the next start will use that instead."
        return told

    def trust(self, question: str) -> None:
        """Trusts the workspace. `question` is the one that the user agreed to."""
        configuration = self._session.config.read()
        if question != self._trust_question(configuration.wanted):
            raise UsageError("The project's settings have just changed, so it is not trusted. Try again.")
        grant_trust(self._session.workspace.root, configuration.requested)
        self._session.config.reload()

    def _trust_question(self, wanted: str) -> str:
        sets = f" It sets {wanted}." if wanted else ""
        return (
            f"Trust {self._session.workspace.root}? Then its tests and checkers run, "
            f"and the model may run commands on a private copy of it.{sets}"
        )

    def _providers(self) -> list[Provider]:
        embedded = f"A small model on this machine, with no key: a {CHOICES[0].download} download"
        providers = [Provider("local", embedded, packages=tuple(extras.missing_packages("local")))]
        providers += [_provider(name, preset) for name, preset in PRESETS.items()]
        providers += [
            Provider(name, "Another agent, with its own sign-in") for name in installed_guests(self._session.settings)
        ]
        return sorted(providers, key=lambda each: _FIRST.index(each.name) if each.name in _FIRST else len(_FIRST))

    def _key_need(self) -> KeyNeed | None:
        try:
            route = self._route()
        except UsageError:  # the status reports it, and choosing a provider mends it
            return None
        if not route:
            return None
        state: Literal["set", "missing", "optional"] = "optional"
        if route.key.origin:
            state = "set"
        elif route.preset.default or route.key.provider == "azure":
            state = "missing"
        return KeyNeed(route.key.provider, route.shown, next(iter(route.key.variables), ""), state)

    def _route(self) -> Route | None:
        """Returns the route of the model in use, if a typed key could go there."""
        settings = self._session.settings
        provider = settings.model.partition("/")[0] if settings.model else provider_with_a_key(settings)[0]
        if provider in ("", "local") or is_guest(settings.model) or PRESETS.get(provider, Preset()).cloud:
            return None
        route = find_route(provider, settings)
        return None if route.key.command else route


def _provider(name: str, preset: Preset) -> Provider:
    return Provider(
        name,
        f"{preset.default}, with an API key" if preset.default else _WITHOUT_A_DEFAULT[name],
        needs_id=not preset.default,
        needs_address=not (preset.url or preset.cloud),
        packages=tuple(extras.missing_packages(name)),
    )
