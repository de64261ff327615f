"""Works out, from a project's own files, which checkers judge it, where they are, and on which files."""
