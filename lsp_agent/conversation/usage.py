"""Tokens and cost, added up."""

from collections.abc import Iterable

from lsp_agent.conversation.records import Charged, Compacted, Record
from lsp_agent.models.messages import AssistantMessage, Usage


def total(usages: list[Usage]) -> Usage:
    """Adds usages up. The cost is that of those whose price is known."""
    costs = [usage.cost for usage in usages if usage.cost is not None]
    counts = {name: sum(getattr(u, name) for u in usages) for name in Usage.__struct_fields__ if name != "cost"}
    return Usage(**counts, cost=sum(costs) if costs else None)


def usage_of(record: Record) -> Usage | None:
    """Returns what a record cost, or None if it took no request."""
    if isinstance(record, AssistantMessage | Charged) or (isinstance(record, Compacted) and record.summary):
        return record.usage
    return None


def spent_in(records: Iterable[Record]) -> Usage:
    """Adds up what the records cost."""
    return total([usage for record in records if (usage := usage_of(record))])
