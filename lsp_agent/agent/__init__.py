"""The loop, the gate, and the tasks that they carry out.

A turn leaves a proposal however it ends. Its subagents end first, and can do nothing that it cannot.
"""
