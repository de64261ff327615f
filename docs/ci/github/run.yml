# A maintainer comments "/agent WHAT TO DO" on an issue, and gets a patch against the default branch.
# No code of the project's runs beside the key: keep --jail and --deny Bash, add no --trust, and install no dependencies.
# Never put people's text in a script through an expression, where it would run as code.
name: Run the agent
on:
  issue_comment:
    types: [created]

permissions:
  contents: read

env:
  AGENT_SOURCE: git+https://example.invalid/lsp-agent.git@COMMIT # fill this in

jobs:
  run:
    if: >-
      startsWith(github.event.comment.body, '/agent ') && !github.event.issue.pull_request &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - name: Install
        run: pipx install "$AGENT_SOURCE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Run
        env: # people's text reaches the script as variables, and the agent on stdin
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          COMMENT: ${{ github.event.comment.body }}
          TITLE: ${{ github.event.issue.title }}
          BODY: ${{ github.event.issue.body }}
        run: |
          pause=$(openssl rand -hex 16) # so that nothing in the output is taken as a workflow command
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          printf '%s\n\nThe issue: %s\n\n%s\n' "${COMMENT#/agent }" "$TITLE" "$BODY" |
            lsp-agent run - --max-cost 2 --jail --deny Bash \
              --patch "$RUNNER_TEMP/run.patch" --sarif "$RUNNER_TEMP/run.sarif" 2>&1
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }} # also a change that adds errors, which the SARIF file lists
        with:
          name: run
          path: ${{ runner.temp }}/run.*
