"""Messages, and the wire formats that carry them to a model.

History is stored in no vendor's format, and repaired only as it is sent. A key goes only to its provider's address.
"""
