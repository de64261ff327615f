# Fixes the errors that a pull request adds. It leaves a patch, annotations and code-scanning results.
# No code from the branch runs beside the key: keep --jail and --deny Bash, add no --trust, and install no dependencies.
name: Fix new errors
on: pull_request

permissions: {}

env:
  AGENT_SOURCE: git+https://example.invalid/lsp-agent.git@COMMIT # fill this in

jobs:
  fix:
    # Forks and Dependabot get no secrets. Do not use pull_request_target to get around that.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - name: Install
        run: pipx install "$AGENT_SOURCE"
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0 # for --since
          persist-credentials: false
      - name: Fix
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          pause=$(openssl rand -hex 16) # so that nothing in the output is taken as a workflow command
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          lsp-agent fix --since "$BASE" --limit 50 --max-cost 2 --jail --deny Bash \
            --patch "$RUNNER_TEMP/fix.patch" --sarif "$RUNNER_TEMP/fix.sarif" 2>&1
      - name: Annotate
        run: |
          python3 -I - "$RUNNER_TEMP/fix.sarif" <<'END'
          import json, sys, urllib.parse

          def escaped(text, special="%\r\n"):
              return "".join(f"%{ord(c):02X}" if c in special else c for c in text)

          for result in json.load(open(sys.argv[1]))["runs"][0]["results"]:
              place = result["locations"][0]["physicalLocation"]
              file = escaped(urllib.parse.unquote(place["artifactLocation"]["uri"]), "%\r\n:,")
              text = result["message"]["text"].replace("{{", "{").replace("}}", "}")
              text = escaped(f"{text} ({result['properties']['outcome']})")
              print(f"::error file={file},line={place['region']['startLine']}::{text}")
          END
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }} # a run that stops at its limit still has a patch
        with:
          name: fix
          path: ${{ runner.temp }}/fix.patch
      - uses: github/codeql-action/upload-sarif@v4 # remove this step if the repository has no code scanning
        with:
          sarif_file: ${{ runner.temp }}/fix.sarif
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
