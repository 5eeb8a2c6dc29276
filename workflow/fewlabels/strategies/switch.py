"""The point at which `hybrid` switches to uncertainty sampling. The paper does not specify it."""

from collections.abc import Sequence
from itertools import pairwise


def find_switch_point(counts: Sequence[int], threshold: float) -> int | None:
    """Return the index of the first count that fell by at most `threshold` × the largest decrease.

    Only earlier decreases are compared, so the index is at least 2. If there was none, a count that
    does not fall qualifies. Returns None if no count does.
    """
    max_decrease = 0
    for index, (before, after) in enumerate(pairwise(counts), start=1):
        if index > 1 and before - after <= threshold * max_decrease:
            return index
        max_decrease = max(max_decrease, before - after)
    return None
