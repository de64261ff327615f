"""The user's files, the draft over them, and the only code that writes them.

A write to disk is all or nothing, and keeps the bytes that it does not change. A `FileDraft` keeps its base, and `over`
works out its place in the live text afresh. So nothing is stored for each keystroke, and a conflict clears when the
typing is taken back. Undo is a draft too.
"""
