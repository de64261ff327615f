"""The journal, from which context and resume derive.

A journal is only appended to, by the one task that has claimed it. Likewise each request only appends to the one
before, until a compaction or a change of tools.
"""
