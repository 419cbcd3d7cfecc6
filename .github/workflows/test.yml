name: Test

on:
  push:
    branches-ignore: [neovim]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, command: .ci/run }
          - { runner: macos-15, command: tests/run }
          - { runner: windows-2025, command: cargo test --locked --test e2e }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - name: Keep line ends as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os != 'Windows'
      - name: Install LibreOffice, and allow the sandbox's user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install --yes -qq --no-install-recommends libreoffice-{writer,calc,impress,draw}
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: ${{ matrix.command }}
