name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is Cargo's version
        run: |
          version=$(sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has $version."
            exit 1
          fi

  package:
    needs: version
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    env:
      # Compiled in: where `pairls update` asks for the next release.
      PAIRLS_RELEASES: ${{ github.api_url }}/repos/${{ github.repository }}/releases/latest
    steps:
      - name: Keep line ends as they are
        if: runner.os == 'Windows'
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install Rust
        if: runner.os != 'Windows'
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal --no-self-update
          rustup default "$rust"
      - name: Install rpmbuild and cargo-zigbuild
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install --yes -qq rpm
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install --quiet cargo-zigbuild==0.24.1 ziglang==0.17.1
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - run: .ci/package dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  test:
    needs: package
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: ubuntu-24.04
          path: ${{ runner.temp }}/dist
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal --no-self-update
          rustup default "$rust"
      - name: Install the package, on a system that looks up names through a module
        run: |
          sudo apt-get update -qq
          sudo apt-get install --yes -qq libnss-myhostname "$RUNNER_TEMP"/dist/pairls_*.deb
          sudo sed -i 's/^hosts:.*/hosts: myhostname files dns/' /etc/nsswitch.conf
      - name: Run the tests on the installed binary
        run: PAIRLS_BIN=/usr/bin/pairls tests/run

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: parts
      - name: Merge the checksums
        run: |
          mkdir dist
          mv parts/*/pairls* dist
          cat parts/*/SHA256SUMS >dist/SHA256SUMS
          cd dist && sha256sum --check --strict SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          # `pairls update` is never offered a pre-release.
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
