"""The one way into the core. Front ends call it with plain data, and get plain data back.

Starting, steering and accepting are written here once, for every front end.
"""
