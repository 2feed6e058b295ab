name: Blastline
description: Comments on a pull request with the services, endpoints and tests that it reaches.
branding:
  icon: target
  color: orange

inputs:
  server:
    description: A Blastline server's URL, for traffic and for callers in other repositories.
    default: ""
  server-token:
    description: The server's token. A review needs the scope `read`, and a push `write`.
    default: ""
  token:
    description: The token that comments.
    default: ${{ github.token }}
  author:
    description: The login of the GitHub App that `token` belongs to, if it belongs to one.
    default: ""
  ca-cert:
    description: A PEM file of the certificates to trust for GitHub's API, in place of the runner's.
    default: ""
  fail-on:
    description: Fail at this risk or above. One of low, medium, high and unknown.
    default: ""
  sarif:
    description: A file to write the findings to, as SARIF.
    default: ""
  working-directory:
    description: The folder to review.
    default: .
  arguments:
    description: More arguments for `blastline review`, one a line.
    default: ""
  binary:
    description: A `blastline` to use, in place of building one.
    default: ""

outputs:
  risk:
    description: One of none, low, medium, high and unknown.
    value: ${{ steps.run.outputs.risk }}
  findings:
    description: How many findings stand.
    value: ${{ steps.run.outputs.findings }}

runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/ci/action.sh" identify'

    - name: Restore the binary
      id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/blastline/bin
        key: blastline-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - name: Build
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/ci/action.sh" build'

    # Now rather than when the job ends, which a failed gate would skip.
    - name: Save the binary
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/blastline/bin
        key: ${{ steps.cache.outputs.cache-primary-key }}

    # Inputs travel as variables, so that the shell reads none as code.
    - name: Run
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/deploy/ci/action.sh" run'
      env:
        BLASTLINE_FORGE_TOKEN: ${{ inputs.token }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_AUTHOR: ${{ inputs.author }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_CA_CERT: ${{ inputs.ca-cert }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_SERVER_TOKEN: ${{ inputs.server-token }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        TRIGGER: ${{ github.event.workflow_run.event }}
        IS_FORK: ${{ (github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) || github.actor == 'dependabot[bot]' }}
