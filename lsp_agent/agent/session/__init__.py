"""What the tasks of one workspace share: settings, tools, models, checkers and conversations."""
