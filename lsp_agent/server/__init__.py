"""The language server: the only layer that speaks LSP to an editor.

An edit is confirmed from the editor's text, never from its reply.
"""
