"""The `overlay` kind: Linux mounts a writable layer over the workspace, at its own path, for our commands alone."""
