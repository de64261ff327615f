"""Accept, reject and undo: how a draft reaches the user's files, and how it is taken back."""
