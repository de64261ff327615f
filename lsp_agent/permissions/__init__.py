"""Decides whether a call may run, and keeps secrets from the model.

`decide` asks nothing and runs nothing. A deny rule beats every allow rule and mode.
"""
