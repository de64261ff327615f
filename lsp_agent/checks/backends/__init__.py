"""The ways to judge a change: a language server, a command, parsing, and the tests."""
