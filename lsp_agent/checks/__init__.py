"""Child language servers, and the verdicts made from their diagnostics."""
