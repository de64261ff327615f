"""The API keys that the user typed during set-up. Each is stored for one provider at one address."""

from pathlib import Path

from lsp_agent import storage

_VERSION = 1


def keys_file() -> Path:
    """Returns the file of keys.

    It is not beside `config.toml`, which people publish with their dotfiles. Its name makes it a secret file to tools.
    """
    return storage.home("state") / "credentials.json"


def stored_keys() -> dict[str, str]:
    """Returns the stored keys, by provider and address."""
    file = keys_file()
    return storage.load(file, dict[str, str], _VERSION) if file.is_file() else {}


def stored_keys_stamp() -> str:
    """Returns a text that changes whenever a key is stored."""
    file = keys_file()
    return storage.digest(file.read_bytes()) if file.is_file() else ""


def store_key(name: str, key: str) -> None:
    """Stores a key where only the user can read it, in place of any of that name."""
    storage.write_private(keys_file(), storage.encode({**stored_keys(), name: key}, _VERSION))
