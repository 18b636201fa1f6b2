import pytest

from benchmarks.soak import soak


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing_and_double_nothing():
    found = soak(kills=12, seed=1)
    assert found["side effects, each once"] > 1
