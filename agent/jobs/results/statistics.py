"""How far a rate, or a difference between two, can be trusted. All intervals are at 95%."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

Z = NormalDist().inv_cdf(0.975)


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """Unlike the normal approximation, it stays honest for few tasks and near 0 or 1."""
    centre = rate + Z**2 / (2 * count)
    spread = Z * math.sqrt(rate * (1 - rate) / count + Z**2 / (4 * count**2))
    scale = 1 + Z**2 / count
    low, high = (centre - spread) / scale, (centre + spread) / scale
    return max(0.0, min(rate, low)), min(1.0, max(rate, high))  # Against rounding at 0 and 1.


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
    """For the mean of differences from -1 to 1, by Bonett and Price's adjustment.

    One task won by each side is added, so that a few tasks that all agree prove little.
    """
    padded = [*differences, 1.0, -1.0]
    mean = fmean(padded)
    spread = Z * math.sqrt(fmean((value - mean) ** 2 for value in padded) / len(padded))
    return max(-1.0, mean - spread), min(1.0, mean + spread)


def sign_test(wins: int, losses: int) -> float:
    """The two-sided chance of a split at least this uneven between equally good agents."""
    tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))
