name: reach

on:
  push:
    branches: [main, master]
  pull_request:

permissions:
  contents: read

jobs:
  routing:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        working-directory: .
    steps:
      - uses: actions/checkout@v5
        with:
          # reach diff reads the base branch.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install reach
        env:
          # reach is not on PyPI, and similar names there are other projects.
          REACH_SOURCE: ${{ vars.REACH_SOURCE }}
        run: pip install "${REACH_SOURCE:?set the repository variable REACH_SOURCE to the git URL of reach}"
      - name: Check the files
        run: reach validate --strict --format github
      - name: Keep the model between runs
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/reach
            ~/.cache/huggingface
          key: reach-${{ hashFiles('**/reach.yaml') }}
          restore-keys: reach-
      - name: Replay the labelled logs in logs/
        run: |
          if [ -d logs ]; then
            reach replay logs --min-precision 0.9 --min-recall 0.7
          fi
      - name: Show what this change moves
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          if [ -d logs ] && git cat-file -e "$BASE:./reach.yaml" 2>/dev/null; then
            reach diff logs --base "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY"
          fi
