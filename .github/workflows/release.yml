name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"
  CARGO_TERM_COLOR: always

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          # A binary needs at least the C library that it was built with.
          - {os: ubuntu-22.04, platform: x86_64-linux}
          - {os: ubuntu-22.04-arm, platform: aarch64-linux}
          - {os: macos-15-intel, platform: x86_64-macos}
          - {os: macos-15, platform: aarch64-macos}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked --package kumi
      - name: Check that the tag names this version
        run: test "$(target/release/kumi --version)" = "kumi ${GITHUB_REF_NAME#v}"
      - run: cargo xtask live --scripted --kumi target/release/kumi
      - run: scripts/archive target/release/kumi "$PLATFORM" dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist/*.tar.gz
          if-no-files-found: error

  draft:
    needs: [check, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: {merge-multiple: true}
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*.tar.gz SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
