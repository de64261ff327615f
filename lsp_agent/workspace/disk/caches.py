"""Names that toolchains give to their caches and installed dependencies."""

_NAMES = frozenset(
    {
        ".coverage",
        ".DS_Store",
        ".eslintcache",
        ".gradle",
        ".hypothesis",
        ".mypy_cache",
        ".next",
        ".nox",
        ".parcel-cache",
        ".pytest_cache",
        ".ruff_cache",
        ".tox",
        ".turbo",
        ".venv",
        "__pycache__",
        "node_modules",
    }
)
_ENDINGS = (".egg-info", ".pyc", ".tsbuildinfo")
CACHE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")  # files by which a virtual environment or a cache marks its folder


def is_cache(name: str) -> bool:
    """Whether a file or folder of this name is no part of a change, even where no `.gitignore` says so."""
    return name in _NAMES or name.endswith(_ENDINGS)
