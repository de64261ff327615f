from tests.support.shadows import kind  # noqa: F401
