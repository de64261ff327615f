"""Language servers: as checkers, and for the questions that the `LSP` tool and `fix` ask."""
