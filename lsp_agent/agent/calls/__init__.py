"""What a tool is, how tools are found, and how a call is validated."""
