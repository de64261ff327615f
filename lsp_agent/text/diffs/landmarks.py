"""Places at which two long sequences surely agree, as in a patience diff."""

from bisect import bisect_left
from collections import Counter

_MOST = 1000


def landmarks(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """Returns rising pairs of indexes of the rarest items that `a` and `b` hold equally often."""
    in_a, in_b = Counter(a), Counter(b)
    rarest = min((times for item, times in in_a.items() if in_b.get(item) == times), default=0)
    places: dict[int, list[int]] = {item: [] for item, times in in_a.items() if times == rarest == in_b.get(item)}
    for j in reversed(range(len(b))):
        if b[j] in places:
            places[b[j]].append(j)
    pairs = [(i, places[item].pop()) for i, item in enumerate(a) if item in places]
    return _longest_rising(pairs[:: len(pairs) // _MOST + 1])


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    best: list[list[tuple[int, int]]] = [[]]  # for each length, the chain that ends lowest
    for pair in pairs:
        length = bisect_left(best, pair[1], lo=1, key=lambda chain: chain[-1][1])
        best[length : length + 1] = [[*best[length - 1], pair]]
    return best[-1]
