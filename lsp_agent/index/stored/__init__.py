"""The index on disk, and what keeps it in step with the files."""
