"""Has the operating system limit what a command can read, write and reach."""
