"""The `copy` kind of shadow, which needs nothing from the system but a folder."""
