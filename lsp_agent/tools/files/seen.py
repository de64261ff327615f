"""What `context.seen` holds for a file: which text the model read, and how many of its first lines."""

from lsp_agent.text.lines import split_lines


def all_of(text: str) -> tuple[int, int]:
    """Returns the record for a text that the model has seen whole."""
    return hash(text), len(split_lines(text))


def after_reading(seen: tuple[int, int] | None, text: str, rows: range) -> tuple[int, int]:
    """Returns the record once the model has read `rows`. They count only if none before them was skipped."""
    through = seen[1] if seen and seen[0] == hash(text) else 0
    return hash(text), max(rows.stop, through) if rows.start <= through else through
