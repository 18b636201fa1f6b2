from tests.loop.conftest import stage

__all__ = ["stage"]
