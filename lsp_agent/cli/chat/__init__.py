"""The terminal chat. It only draws and takes input: the commands are in `lsp_agent.service.chat`."""
