"""What a reply cost. The price list takes 0.15 s to load, so a thread loads it while the first reply streams."""

import asyncio
import functools
import importlib
import re

from msgspec.structs import replace

from lsp_agent.models.formats.wire import Target
from lsp_agent.models.messages import Usage
from lsp_agent.models.presets import PROPRIETARY


def prepare(target: Target) -> None:
    """Starts loading the list, if this target has a price."""
    if _listing(target):
        _start_loading()


async def priced(usage: Usage, target: Target) -> Usage:
    """Returns `usage` with its cost, where that is known."""
    if usage.cost is not None or not _listing(target) or not (usage.input_tokens or usage.output_tokens):
        return usage
    return replace(usage, cost=await asyncio.to_thread(_cost, usage, target))


def _listing(target: Target) -> tuple[str, str | None] | None:
    """The model and provider to look up. Behind a gateway, a model that only its maker hosts has its usual price."""
    if target.preset.prices:
        return target.id, target.preset.prices
    id = target.id.rpartition("/")[2]
    return (id, None) if re.match(PROPRIETARY, id) else None


@functools.cache
def _start_loading() -> None:
    asyncio.get_running_loop().run_in_executor(None, _load)


def _load() -> None:
    importlib.import_module("genai_prices")
    importlib.import_module("genai_prices.data")


def _cost(usage: Usage, target: Target) -> float | None:
    import genai_prices

    id, provider = _listing(target) or (target.id, None)
    try:
        counted = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        return float(genai_prices.calc_price(counted, id, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None
