#!/usr/bin/env bash
# Runs tests on the Windows build of Python, under Wine: the chosen ones, or those that the arguments name.
set -euo pipefail
windows="$TOOLS/windows"
tests=(
  tests/windows
  tests/workspace/test_spelling.py tests/workspace/test_uris.py::test_on_windows
  tests/tools/test_files.py --deselect tests/tools/test_files.py::test_what_cannot_be_read_says_why # it makes a FIFO
  tests/formats/test_formats.py::test_a_stored_conversation_goes_on_with_its_draft
  tests/checks/test_checker.py::test_verdicts
  tests/tools/test_lsp.py::test_rename_covers_a_file_that_only_the_draft_has
  tests/tools/codemode/test_codemode.py::test_run_returns_only_what_is_printed_and_journals_the_calls
  tests/e2e/test_main_job.py::test_the_readmes_example_is_fixed_checked_accepted_and_undone
)
[ $# = 0 ] || tests=("$@")

scratch=$(mktemp -d)
export WINEPREFIX="$scratch/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES="winemenubuilder.exe=" # which would add to the user's desktop menus
unset DISPLAY WAYLAND_DISPLAY
trap 'wineserver --kill || true; wineserver --wait; rm -rf "$scratch"' EXIT

# Wine's own background programs must not inherit our streams, or a pipe from this script would never close.
mkdir "$WINEPREFIX"
wineserver --persistent </dev/null &>/dev/null
wine winecfg -v win10 </dev/null &>/dev/null
cp "$windows/bcryptprimitives.dll" "$WINEPREFIX/drive_c/windows/system32"

run() { : | timeout 1500 wine "$@" 2>&1 | cat; } # Python takes only pipes for its streams here
export WINEPATH="Z:$windows;Z:$windows/Library/bin;Z:$windows/powershell"
run "$windows/python.exe" -m venv --without-pip --system-site-packages "Z:$scratch/venv"
uv pip install --quiet --no-deps --compile-bytecode --python "$TOOLS/python3.11/bin/python" \
  --target "$scratch/venv/Lib/site-packages" .
run "$scratch/venv/Scripts/python.exe" -B -m pytest -q -p no:cacheprovider "${tests[@]}"
