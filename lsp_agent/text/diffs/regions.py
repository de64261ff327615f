"""Narrows down where two long texts differ by comparing strings, which is far quicker than comparing their lines."""

from collections.abc import Callable, Iterator

_ANCHOR = 4096  # characters

Region = tuple[int, int, str]


def differing_regions(old: str, new: str, offset: int = 0) -> Iterator[Region]:
    """Finds where two texts differ, in order: a start and an end in `old`, which span whole lines, and the lines that
    `new` has there.
    """
    if old == new:
        return
    head, old, new = without_shared_lines(old, new)
    offset += head
    if anchor := _anchor(old, new):
        left, right, size = anchor
        yield from differing_regions(old[:left], new[:right], offset)
        yield from differing_regions(old[left + size :], new[right + size :], offset + left + size)
    else:
        yield offset, offset + len(old), new


def without_shared_lines(old: str, new: str) -> tuple[int, str, str]:
    """Cuts off the lines that both texts start and end with. Returns where the rest starts, and the rest of each."""
    head = old.rfind("\n", 0, shared_start(old, new)) + 1
    tail = shared_end(old, new, head)
    tail = len(old) - (old.find("\n", len(old) - tail) + 1 or len(old))
    return head, old[head : len(old) - tail], new[head : len(new) - tail]


def shared_start(old: str, new: str) -> int:
    """Counts the characters with which both texts start."""
    return _longest(min(len(old), len(new)), lambda a, b: new.startswith(old[a:b], a))


def shared_end(old: str, new: str, start: int) -> int:
    """Counts the characters with which both texts end, after their first `start`."""
    most = min(len(old), len(new)) - start
    return _longest(most, lambda a, b: new.endswith(old[len(old) - b : len(old) - a], 0, len(new) - a))


def _longest(most: int, agrees: Callable[[int, int], bool]) -> int:
    """How far two texts agree. `agrees` is asked about one stretch at a time."""
    least = 0
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if agrees(least, middle) else (least, middle - 1)
    return least


def _anchor(old: str, new: str) -> tuple[int, int, int] | None:
    """Lines that both texts have, once, at about the same place: where they start in each, and their size.

    They may be out of place by no more than their own size, so a block that was moved far is not taken for one.
    """
    growth = len(new) - len(old)
    for quarter in (2, 1, 3):
        start = old.find("\n", len(old) * quarter // 4)
        end = old.find("\n", start + _ANCHOR) + 1
        if start < 0 or not end:
            continue
        lines = old[start:end]
        window = max(start + min(growth, 0) - _ANCHOR, 0), max(end + max(growth, 0) + _ANCHOR, 0)
        found = new.find(lines, *window)
        if found >= 0 and new.find(lines, found + 1, window[1]) < 0:
            return start + 1, found + 1, len(lines) - 1
    return None
