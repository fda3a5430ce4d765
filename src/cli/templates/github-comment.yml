# Posts Stoa's comment on a pull request from a fork, whose own run has a read-only token.
# GitHub runs this file from the default branch. It checks nothing out, and runs nothing of the fork's.
name: Stoa comment

on:
  workflow_run:
    workflows: [Stoa]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.head_repository.full_name != github.repository
      && (github.event.workflow_run.conclusion == 'success' || github.event.workflow_run.conclusion == 'failure')
    runs-on: ubuntu-latest
    permissions:
      actions: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: stoa
          path: ${{ runner.temp }}/reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}

      # The fork chose what the artifact holds, so the pull request is found by the run's commit.
      - name: Comment
        working-directory: ${{ runner.temp }}/reports
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
        run: |
          NUMBER=$(gh api --method GET "repos/$GITHUB_REPOSITORY/pulls" --raw-field "head=$BRANCH" \
            --jq ".[] | select(.head.sha == \"$COMMIT\") | .number" | tail -n 1)
          if [ -z "$NUMBER" ] || [ ! -f stoa-diff.md ] || [ -L stoa-diff.md ]; then
            echo "There is no comment, or no open pull request at $COMMIT."
            exit 0
          fi
          __COMMENT__
