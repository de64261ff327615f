"""The command line and the terminal chat.

It draws events and decides nothing about a change. `run` imports nothing heavy before its first request.
"""
