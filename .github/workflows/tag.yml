name: Tag

# A merge to main that passes CI becomes the next patch release.
on:
  workflow_run:
    workflows: [CI]
    branches: [main]
    types: [completed]

permissions:
  contents: write
  actions: write

concurrency: tag

jobs:
  tag:
    if: github.event.workflow_run.conclusion == 'success' && github.event.workflow_run.event == 'push'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          fetch-depth: 0
      - name: Tag the next patch, and start its release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tag=$(.ci/next-tag)
          [ -n "$tag" ] || exit 0
          git tag "$tag"
          git push origin "$tag"
          # A push with this token starts no workflow by itself.
          gh workflow run release.yml --ref "$tag"
