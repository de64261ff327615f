"""The wire formats: how a request is written for each kind of server, and how its reply is read."""
