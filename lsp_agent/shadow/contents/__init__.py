"""A shadow's files: how they are written, watched and turned into changes."""
