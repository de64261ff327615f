"""The editor's open documents: our copy of them, and the edits that we send."""
