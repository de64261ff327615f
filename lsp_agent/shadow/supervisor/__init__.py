"""A small program that starts a command on Linux, and answers the system calls that a seccomp filter hands to it.

It starts before each command, so it imports nothing else of ours, and only quick modules of the standard library.
`confinement/supervised.py` starts it.
"""
