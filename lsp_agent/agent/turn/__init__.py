"""The state of one task: its journal, its draft, what it may do, and what it has spent."""
