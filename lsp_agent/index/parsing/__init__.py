"""What the syntax tree of one file tells: its definitions, its uses of names, its imports and its errors."""
