# Fails a pull request that introduces a critical finding, or unapproved high drift.
# Give this file, stoa.toml, .stoaignore and .stoa/ a code owner: a pull request can edit them.
name: Stoa

on:
  pull_request:
  merge_group:
  push:
    branches: [__BRANCHES__]

permissions:
  contents: read

concurrency:
  group: stoa-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  stoa:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # The SARIF upload needs it in a private repository.
      security-events: write
      pull-requests: write
    env:
      # The git repository that Stoa is built from, and the commit to build. Write them here: a pull
      # request from a fork is given no repository variables.
      STOA_SOURCE: "__SOURCE__"
      STOA_REV: "__REV__"
      STOA_VERSION: "__VERSION__"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The merge base is read from history.
          persist-credentials: false

      - name: Fetch submodules
        if: hashFiles('.gitmodules') != ''
        continue-on-error: true # Stoa fails by itself if one that changed is absent.
        run: git submodule update --init --recursive

      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/stoa
          key: stoa-${{ runner.os }}-${{ runner.arch }}-${{ env.STOA_VERSION }}-${{ env.STOA_REV }}

      # Outside the checkout, so that a pull request's own Rust settings cannot steer the build.
      - name: Install Stoa
        if: steps.cache.outputs.cache-hit != 'true'
        working-directory: ${{ runner.temp }}
        run: |
          : "${STOA_SOURCE:?set it in this workflow}"
          : "${STOA_REV:?set it in this workflow}"
          rustup toolchain install __RUST__ --profile minimal
          cargo +__RUST__ install stoa --locked --version "=$STOA_VERSION" \
            --git "$STOA_SOURCE" --rev "$STOA_REV" --root "$RUNNER_TEMP/stoa"

      # Saved now, since a job that fails saves nothing at its end.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/stoa
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - id: scan
        name: Scan
        env:
          BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref || github.ref_name) }}
        run: |
          rm -f stoa.sarif stoa-registry.json stoa-report.html stoa-diff.json stoa-diff.md # The checkout's own would be posted.
          "$RUNNER_TEMP/stoa/bin/stoa" scan . \
            --base "$BASE" --diff-against "$BASE" \
            --fail-on-new critical --fail-on-drift high \
            --sarif stoa.sarif --diff-json stoa-diff.json --diff-md stoa-diff.md \
            --github-annotations --summary-file "$GITHUB_STEP_SUMMARY"

      # A fork's token cannot write, so stoa-comment.yml posts its comment.
      - name: Comment
        if: >-
          ${{ !cancelled() && steps.scan.outcome != 'skipped' && hashFiles('stoa-diff.md') != ''
          && github.event.pull_request.head.repo.full_name == github.repository }}
        continue-on-error: true # The check is the scan's verdict alone.
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          __COMMENT__

      - name: Upload to code scanning
        if: ${{ !cancelled() && steps.scan.outcome != 'skipped' && hashFiles('stoa.sarif') != '' }}
        continue-on-error: true # A private repository may not have code scanning.
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: stoa.sarif
          category: stoa

      - name: Keep the reports
        if: ${{ !cancelled() && steps.scan.outcome != 'skipped' }}
        uses: actions/upload-artifact@v4
        with:
          name: stoa
          overwrite: true
          path: |
            stoa-registry.json
            stoa-report.html
            stoa-diff.json
            stoa-diff.md
