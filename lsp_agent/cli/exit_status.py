"""The exit statuses of the command line."""

DONE, FAILED, USAGE, ADDS_ERRORS, WAITING, INTERRUPTED = 0, 1, 2, 3, 4, 130
