"""Goes first on PYTHONPATH in a copy."""
