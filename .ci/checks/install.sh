#!/usr/bin/env bash
# uv and pipx each install the wheel and a git URL, on the oldest and a recent Python, and each install does the main job.
# Then the Neovim plugin installs a server of its own.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv build --quiet --wheel --out-dir "$scratch"
wheel=$(echo "$scratch"/*.whl)
cp requirements.lock "$scratch"
export UV_TOOL_DIR="$scratch/uv" UV_TOOL_BIN_DIR="$scratch/bin"
export PIPX_HOME="$scratch/pipx" PIPX_BIN_DIR="$scratch/bin" PIPX_MAN_DIR="$scratch/man"

with_uv() { # PYTHON SOURCE
  uv tool install --quiet --python "$1" --constraints "$scratch/requirements.lock" "$2"
}
with_pipx() { # PYTHON SOURCE
  PIP_CONSTRAINT="$scratch/requirements.lock" UV_CONSTRAINT="$scratch/requirements.lock" PIP_COMPILE=false \
    uv tool run --quiet pipx@1.22.0 install --quiet --python "$1" "$2"
}
check() { # INSTALLER PYTHON_VERSION SOURCE
  rm -rf "${scratch:?}/bin" "$UV_TOOL_DIR" "$PIPX_HOME/venvs"
  "$1" "$TOOLS/python$2/bin/python" "$3"
  INSTALLED="$scratch/bin/lsp-agent" pytest -q tests/e2e/test_main_job.py
}
check with_uv 3.11 "$wheel"
check with_uv 3.13 "git+file://$PWD"
check with_pipx 3.13 "$wheel"
check with_pipx 3.11 "git+file://$PWD"

INSTALL=1 pytest -q tests/e2e/install -k "not vscode" # which .ci/checks/vscode.sh runs
