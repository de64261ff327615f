"""What tree-sitter can tell about source files.

`parsing` reads one file, and `stored` keeps a folder's results on disk. `Index` answers questions from both, through a
`Snapshot` of the view, and `context` picks what a first request carries.
"""
