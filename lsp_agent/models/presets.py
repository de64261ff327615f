"""What differs from vendor to vendor, and from model to model. Every chat model id is here."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from lsp_agent.settings.providers import Format

Effort = Literal["off", "minimal", "low", "medium", "high", "max"]  # the setting `reasoning`, and one level below `low`
Levels = Mapping[str, dict[str, Any]]  # from an effort to fields of a Chat Completions request

BUDGETS = {"off": 0, "minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "max": 24576}
_EFFORTS = {"off": "none", "minimal": "minimal", "low": "low", "medium": "medium", "high": "high", "max": "high"}
EFFORT_LEVELS: Levels = {level: {"reasoning_effort": effort} for level, effort in _EFFORTS.items()}
# On llama.cpp and vLLM, only the chat template can stop a model from thinking.
TEMPLATE_LEVELS: Levels = {
    **EFFORT_LEVELS,
    "off": {**EFFORT_LEVELS["off"], "chat_template_kwargs": {"enable_thinking": False}},
}
_ROUTED: Levels = {level: {"reasoning": {"effort": effort}} for level, effort in {**_EFFORTS, "max": "xhigh"}.items()}
_SWITCH: Levels = {level: {"thinking": {"type": "disabled" if level == "off" else "enabled"}} for level in _EFFORTS}
_BUDGET: Levels = {
    level: {"enable_thinking": True, "thinking_budget": budget} if budget else {"enable_thinking": False}
    for level, budget in BUDGETS.items()
}


class Preset(msgspec.Struct, frozen=True):
    """A provider's address and keys, and how it departs from its wire format."""

    url: str = ""
    keys: tuple[str, ...] = ()  # environment variables, the first that is set
    default: str = ""  # a provider that has a default model is hosted, and is chosen when its key is set
    prices: str = ""  # its id in genai-prices
    format: Format = "chat-completions"
    url_variable: str = ""
    headers_variable: str = ""
    limits_path: str = ""  # where it publishes the window and reply limit of the model `{id}`
    cloud: Literal["aws", "google"] | None = None  # whose credentials it takes where it has no key
    media: tuple[str, ...] = ("image",)
    levels: Levels = msgspec.field(default_factory=lambda: EFFORT_LEVELS)
    length_field: str = "max_tokens"  # in Chat Completions
    alternates: bool = False  # the user speaks only after the assistant
    asks_for_usage: bool = True
    asks_for_reasoning: bool = False  # it sends encrypted reasoning only on request
    needs_reasoning: bool = False  # it refuses a call in the history that has no `reasoning_content`
    needs_signatures: bool = False  # it refuses a call in the history that has no Gemini signature
    caches_automatically: bool = False  # it takes Anthropic's cache marker at the top of the request
    takes_cache_key: bool = False  # in Chat Completions


_DOCUMENTS, _VIDEO, _ALL = ("image", "pdf"), ("image", "video"), ("image", "pdf", "video")
GENERIC_KEY = "LSP_AGENT_API_KEY"
ANTHROPIC_TOKEN = "ANTHROPIC_AUTH_TOKEN"
SHARED_KEYS = ("GOOGLE_API_KEY",)  # other services use these too, so they choose no model

# In the order in which they are chosen when no model is named.
PRESETS = {
    "anthropic": Preset(
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", ANTHROPIC_TOKEN),
        "claude-sonnet-5-6",
        "anthropic",
        format="anthropic",
        url_variable="ANTHROPIC_BASE_URL",
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
        limits_path="/v1/models/{id}",
        media=_DOCUMENTS,
    ),
    "openai": Preset(
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "gpt-6.2-sol",
        "openai",
        format="responses",
        url_variable="OPENAI_BASE_URL",
        length_field="max_completion_tokens",
        takes_cache_key=True,
        media=_DOCUMENTS,
    ),
    "gemini": Preset(
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "gemini-3.8-flash",
        "google",
        format="gemini",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        limits_path="/v1beta/models/{id}",
        media=_ALL,
    ),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "anthropic/claude-sonnet-5.6",
        "openrouter",
        limits_path="/model/{id}",
        media=_ALL,
        levels=_ROUTED,
        caches_automatically=True,
    ),
    "deepseek": Preset(
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        "deepseek-v4-pro",
        "deepseek",
        levels=_SWITCH,
        needs_reasoning=True,
    ),
    "xai": Preset("https://api.x.ai/v1", ("XAI_API_KEY",), "grok-4.7", "x-ai"),
    "groq": Preset(
        "https://api.groq.com/openai/v1", ("GROQ_API_KEY",), "openai/gpt-oss-120b", "groq", limits_path="/models"
    ),
    "mistral": Preset(
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        "mistral-medium-latest",
        "mistral",
        limits_path="/models/{id}",
        alternates=True,
        asks_for_usage=False,
        takes_cache_key=True,
    ),
    "qwen": Preset(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",),
        "qwen3.8-max",
        media=_VIDEO,
        levels=_BUDGET,
    ),
    "qwen-token-plan": Preset(
        "https://token-plan.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1",
        ("QWEN_TOKEN_PLAN_API_KEY",),
        "qwen3.8-max",
        media=_VIDEO,
        levels=_BUDGET,
    ),
    "moonshot": Preset(
        "https://api.moonshot.ai/v1",
        ("MOONSHOT_API_KEY",),
        "kimi-k3",
        "moonshotai",
        media=_VIDEO,
        levels=_SWITCH,
        needs_reasoning=True,
    ),
    "azure": Preset(
        keys=("AZURE_OPENAI_API_KEY",),
        prices="azure",
        format="responses",
        url_variable="AZURE_OPENAI_ENDPOINT",
        media=_DOCUMENTS,
        length_field="max_completion_tokens",
        asks_for_reasoning=True,
    ),
    "bedrock": Preset(
        keys=("AWS_BEARER_TOKEN_BEDROCK",),
        prices="aws",
        format="anthropic",
        url_variable="ANTHROPIC_BEDROCK_BASE_URL",
        cloud="aws",
        media=_DOCUMENTS,
    ),
    "vertex": Preset(
        prices="google", format="gemini", url_variable="ANTHROPIC_VERTEX_BASE_URL", cloud="google", media=_ALL
    ),
    "ollama": Preset("http://127.0.0.1:11434", ("OLLAMA_API_KEY",), format="ollama", url_variable="OLLAMA_HOST"),
    "lmstudio": Preset("http://127.0.0.1:1234/v1", ("LM_API_TOKEN",)),
    "vllm": Preset("http://127.0.0.1:8000/v1", ("VLLM_API_KEY",), media=_VIDEO),
    "openai-compatible": Preset("", (GENERIC_KEY,)),
}

UNKNOWN_WINDOW = 128_000
PROPRIETARY = r"claude-|gpt-[3-9]|gemini-|grok-"  # hosted, even behind a gateway on this machine
THINKS_BY_BUDGET = r"claude-(\w+-)?(3|4(-[015]\b|[-@]20|$))|gemini-2"
CAN_SKIP_CACHE = r"gpt-(5\.[6-9]|[6-9])"


def models_that_view(kind: str) -> list[str]:
    """Returns the main providers' default models that take this kind of attachment."""
    return [
        f"{name}/{PRESETS[name].default}" for name in ("anthropic", "openai", "gemini") if kind in PRESETS[name].media
    ]
