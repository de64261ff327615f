"""Every setting. A key is its command-line option with underscores."""

from typing import Annotated, Literal

import msgspec

from lsp_agent.settings.guests import GuestSettings
from lsp_agent.settings.hooks import Hook
from lsp_agent.settings.kinds import Amount, Count, Table, Url
from lsp_agent.settings.mcp import McpSettings
from lsp_agent.settings.media import MediaSettings
from lsp_agent.settings.pages import ArtifactSettings
from lsp_agent.settings.providers import ProviderSettings
from lsp_agent.settings.servers import ServerSettings
from lsp_agent.settings.web import WebSettings

Mode = Literal["default", "accept-edits", "plan", "bypass"]
ShadowKind = Literal["auto", "overlay", "copy", "off"]
Reasoning = Literal["off", "low", "medium", "high", "max"]


class TerminalQuotas(Table, frozen=True, kw_only=True):
    """How many `exec_command` sessions may be open at once."""

    agent: Count = 8
    conversation: Count = 16
    workspace: Count = 32
    process: Count = 64


class Settings(Table, frozen=True, kw_only=True):
    """All settings, with their defaults."""

    # Models
    model: str | None = None
    quick_model: str | None = None
    advisor_model: str | None = None
    base_url: Url | None = None
    providers: dict[str, ProviderSettings] = {}
    guests: dict[str, GuestSettings] = {}
    reasoning: Reasoning | None = None
    prompt_cache: bool = True
    context_window: Count | None = None
    max_output_tokens: Count | None = None

    # Conversations
    max_steps: Count = 500
    max_cost: Amount | None = None
    context_turns: Count | None = None
    save: bool = True

    # Permissions
    mode: Mode = "default"
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    hooks: tuple[Hook, ...] = ()
    other_agents: bool = True
    on_ask: Literal["deny", "wait"] = "deny"
    allowed_tools: tuple[str, ...] | None = None
    disallowed_tools: tuple[str, ...] = ()
    no_tools: bool = False
    add_dir: tuple[str, ...] = ()
    jail: bool = False
    sandbox: bool = False
    sandbox_network: bool = False

    # The toolbox
    tools: tuple[str, ...] = ()
    ask_tools: tuple[str, ...] = ()
    agentic: bool | None = None
    ask_webhook: Url | None = None

    # Commands
    shadow: ShadowKind = "auto"
    pass_env: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    terminal_quotas: TerminalQuotas = TerminalQuotas()

    # Reach
    mcp: McpSettings = McpSettings()
    web: WebSettings = WebSettings()
    codemode: bool = False
    codemode_only: bool = False
    artifacts: ArtifactSettings = ArtifactSettings()
    media: MediaSettings = MediaSettings()

    # The terminal chat
    tool_style: Literal["boxed", "flat", "compact"] = "boxed"
    collapse_tools: bool = True
    vi_keys: bool = False
    bell_after: Annotated[float, msgspec.Meta(ge=0)] = 10

    # Checks
    require_check: bool = False
    check_timeout: Amount = 120
    no_tests: bool = False
    test_timeout: Amount = 60
    test_command: str | None = None
    servers: dict[str, ServerSettings] = {}
    workspace_symbols: bool = False

    @property
    def is_agentic(self) -> bool:
        """Whether the model goes on after its first round of tools.

        By default the embedded one does not, since it tends to repeat a call, and slowly.
        """
        return self.model != "local" if self.agentic is None else self.agentic


# What a workspace may set before it is trusted. Any key that is not here needs trust.
HARMLESS = frozenset(
    {"max_steps", "require_check", "check_timeout", "ask", "deny", "disallowed_tools", "workspace_symbols"}
)

ENVIRONMENT = {"LSP_AGENT_MODEL": "model", "LSP_AGENT_BASE_URL": "base_url"}


def may_hold_a_secret(settings: Settings, name: str) -> bool:
    """Whether a setting must not be stored. A table may have headers in it, and an address or a hook a key."""
    if (value := getattr(settings, name, None)) == getattr(Settings(), name, None):
        return False
    signed = name == "base_url" and bool({"@", "?"} & set(str(value)))
    return signed or name in ("ask_webhook", "hooks") or isinstance(value, dict | msgspec.Struct)
