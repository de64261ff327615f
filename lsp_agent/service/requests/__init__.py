"""The kinds of task that a front end can ask for. Each is plain data, which `Tasks` carries out."""
