# This has been checked with actionlint, and has never been run. See docs/install.md.
name: Windows

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  test:
    runs-on: windows-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: The first command
        run: scripts\longdesk.cmd --help
      - name: Install what the tests need
        run: python scripts/bootstrap.py dev
      - name: The host's side
        run: .venv\Scripts\python -m pytest --noconftest tests/portable/on_this_system.py
      - name: The local machine, on the runner's own desktop
        if: ${{ !cancelled() }}
        run: .venv\Scripts\python -m pytest --noconftest tests/desktops/on_this_system.py
