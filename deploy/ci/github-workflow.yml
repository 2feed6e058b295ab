# Copy to .github/workflows/blastline.yml, and name the repository and commit that hold Blastline.
name: Blastline

on:
  pull_request:
  # A merge queue waits for every required check.
  merge_group:
  # Builds the binary into the cache that pull requests share, and updates the server's graph.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write
  # To upload the file of the `sarif` input, add `security-events: write`.

# The newest push waits its turn. A cancelled job would lose its build before that is cached.
concurrency:
  group: blastline-${{ github.ref }}

jobs:
  review:
    # GitHub Enterprise Server has no hosted runners: set this variable to the label of your own.
    runs-on: ${{ vars.BLASTLINE_RUNNER || 'ubuntu-latest' }}
    steps:
      - uses: actions/checkout@v7
        with:
          # The pushed commit rather than the trial merge, and enough history to find the merge base.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: OWNER/blastline@COMMIT
        with:
          server: ${{ vars.BLASTLINE_SERVER }}
          server-token: ${{ secrets.BLASTLINE_TOKEN }}
          fail-on: high
