#!/usr/bin/env bash
# Checks and packages the VS Code extension, then drives the package in real VS Code.
set -euo pipefail
cd "$(dirname "$0")/../.."

(cd editors/vscode && npm ci --no-audit --no-fund && npm run check && npm run lint && npm run package)
export VSIX="$PWD/editors/vscode/lsp-agent.vsix" PYTHONPATH="${PLAYWRIGHT_LIBRARY:-}"
pytest -q tests/e2e/vscode
INSTALL=1 pytest -q tests/e2e/install -k vscode # apart, since it needs a browser of its own
