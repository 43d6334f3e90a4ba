# Builds the release files for a tag, and keeps them with the run. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Linux builds for Windows too.
        system: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup update stable && rustup default stable
      - run: .ci/release
      - if: runner.os == 'Linux'
        run: .ci/try_release
      - if: runner.os == 'macOS'
        run: target/aarch64-apple-darwin/release/trommel search star_rail/damage --table relics=examples/star_rail/export.json
      - uses: actions/upload-artifact@v4
        with:
          name: trommel-${{ runner.os }}
          path: target/dist
          if-no-files-found: error
