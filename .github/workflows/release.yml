name: Release

on:
  push:
    tags: ["v*"]
  # A rehearsal, which builds and tests everything and publishes nothing.
  workflow_dispatch:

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
        if: github.event_name == 'push'
        run: |
          version=$(sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has $version."
            exit 1
          fi
      - name: Check that cargo binstall can find the release
        run: |
          line="repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""
          grep -qxF "$line" Cargo.toml || echo "::warning::cargo binstall needs this under [package] in Cargo.toml: $line"

  build:
    needs: version
    name: ${{ matrix.target }}
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          # With the C runtime linked in, nobody has to install Microsoft's.
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
      # Compiled in: where `pairls update` asks for the next release.
      PAIRLS_RELEASES: ${{ github.api_url }}/repos/${{ github.repository }}/releases/latest
    steps:
      - name: Keep line ends as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      # A binary needs the glibc that it was linked against, or a newer one. Zig has that of RHEL 8 and Debian 10.
      # Static linking is no way out: glibc still loads the system's modules to look up a name, and then crashes.
      - name: Build for glibc 2.28
        if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          export PATH=$RUNNER_TEMP/zig/bin:$PATH
          pip install --quiet cargo-zigbuild==0.24.1 ziglang==0.17.1
          cargo zigbuild --locked --release --bin pairls --target "$TARGET.2.28"
      - name: Build
        if: runner.os != 'Linux'
        run: cargo build --locked --release --bin pairls --target "$TARGET"
      - name: Check that it starts
        run: '"target/$TARGET/release/pairls" --version'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/pairls${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: "*64-*"
          path: ${{ runner.temp }}/binaries
      - name: Install dist and nFPM
        run: |
          cargo install --locked cargo-dist --version 0.34.0
          npm install --global @goreleaser/nfpm@2.47.0
      - run: .ci/package "$GITHUB_REPOSITORY" "$RUNNER_TEMP/binaries" dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  test-scripts:
    needs: package
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    env:
      PAIRLS_DOWNLOAD_URL: http://127.0.0.1:8000
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - name: Install with the shell script
        if: runner.os != 'Windows'
        run: |
          python3 -m http.server --bind 127.0.0.1 8000 &
          curl -fsS --retry 60 --retry-delay 1 --retry-connrefused "$PAIRLS_DOWNLOAD_URL/pairls-installer.sh" | sh
          ~/.local/bin/pairls --version
      - name: Install with the PowerShell script
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          Start-Process python '-m http.server --bind 127.0.0.1 8000'
          curl.exe -fsS --retry 60 --retry-delay 1 --retry-connrefused "$env:PAIRLS_DOWNLOAD_URL/SHA256SUMS"
          powershell -ExecutionPolicy Bypass -File pairls-installer.ps1
          & "$HOME\.local\bin\pairls.exe" --version

  test-deb:
    needs: package
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: ${{ runner.temp }}/dist
      - uses: mamba-org/setup-micromamba@v2
      - uses: ./.github/actions/rust
      - name: Install the package, on a system that looks up names through a module
        run: |
          sudo apt-get update -qq
          sudo apt-get install --yes -qq libnss-myhostname "$RUNNER_TEMP"/dist/pairls_*_amd64.deb
          sudo sed -i 's/^hosts:.*/hosts: myhostname files dns/' /etc/nsswitch.conf
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the tests on the installed binary
        run: PAIRLS_BIN=/usr/bin/pairls tests/run

  publish:
    needs: [test-scripts, test-deb]
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - run: sha256sum --check --strict SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          # `pairls update` is never offered a pre-release.
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" pairls* SHA256SUMS --verify-tag --generate-notes --prerelease="$PRERELEASE"

  # Plugin managers expect lua/, plugin/ and doc/ at the root. Each split continues the history of the one before.
  neovim:
    needs: publish
    if: ${{ !contains(github.ref_name, '-') }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: |
          commit=$(git subtree split -q --prefix editors/neovim)
          git push origin "$commit:refs/heads/neovim"

  # A job each, so that one that fails can be run again alone.
  registry:
    needs: publish
    if: ${{ !contains(github.ref_name, '-') }}
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: npm, secret: NPM_TOKEN }
          - { name: Homebrew, secret: HOMEBREW_TAP_TOKEN }
          - { name: Open VSX, secret: OVSX_PAT }
          - { name: VS Code Marketplace, secret: AZURE_CLIENT_ID }
    runs-on: ubuntu-24.04
    # Microsoft Entra trusts a workflow by the name of its environment.
    environment: release
    permissions:
      id-token: write
    env:
      REGISTRY: ${{ secrets[matrix.secret] != '' && matrix.name || 'none' }}
    steps:
      - name: Say that it is skipped
        if: env.REGISTRY == 'none'
        run: echo "::warning::Nothing was published to ${{ matrix.name }}, because the secret ${{ matrix.secret }} is not set."
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          registry-url: ${{ env.REGISTRY == 'npm' && 'https://registry.npmjs.org' || '' }}

      - name: Publish to npm
        if: env.REGISTRY == 'npm'
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: npm publish ./pairls-npm-package.tar.gz

      - uses: actions/checkout@v5
        if: env.REGISTRY == 'Homebrew'
        with:
          repository: ${{ github.repository_owner }}/homebrew-tap
          token: ${{ secrets.HOMEBREW_TAP_TOKEN }}
          path: tap
      - name: Publish to the Homebrew tap
        if: env.REGISTRY == 'Homebrew'
        working-directory: tap
        run: |
          install -D -m 644 ../pairls.rb Formula/pairls.rb
          git add Formula
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Update pairls to $GITHUB_REF_NAME"
          git push

      - name: Publish to Open VSX
        if: env.REGISTRY == 'Open VSX'
        env:
          OVSX_PAT: ${{ secrets.OVSX_PAT }}
        run: npx --yes ovsx@1.5.0 publish --skip-duplicate --packagePath ./*.vsix

      - uses: azure/login@v2
        if: env.REGISTRY == 'VS Code Marketplace'
        with:
          client-id: ${{ secrets.AZURE_CLIENT_ID }}
          tenant-id: ${{ secrets.AZURE_TENANT_ID }}
          allow-no-subscriptions: true
      - name: Publish to the VS Code Marketplace
        if: env.REGISTRY == 'VS Code Marketplace'
        run: npx --yes @vscode/vsce@3.9.2 publish --azure-credential --skip-duplicate --packagePath ./*.vsix
