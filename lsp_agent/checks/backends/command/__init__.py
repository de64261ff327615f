"""Checkers that are run as a command, such as mypy or `cargo check`."""
