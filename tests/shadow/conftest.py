import pytest

from tests.support.shadows import kind  # noqa: F401


@pytest.fixture(autouse=True)
def with_bytecode(monkeypatch):
    """Stale bytecode is among the things that these tests look for."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
