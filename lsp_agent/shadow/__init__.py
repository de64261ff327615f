"""Shadows: private copies of the workspace as the view has it, in which commands, tests and checkers run."""
