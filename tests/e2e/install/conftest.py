"""Most of these tests download packages, so they run only where INSTALL is set. VS Code's also needs VSIX."""

import os

collect_ignore_glob = [] if os.environ.get("VSIX") else ["test_in_vscode.py"]
if not os.environ.get("INSTALL"):
    collect_ignore_glob = ["test_*.py"]
