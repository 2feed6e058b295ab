#!/usr/bin/env bash
# The steps of action.yml.
#
# usage: action.sh identify|build|run
set -euo pipefail

source_root=$(cd "$(dirname "$0")/../.." && pwd)
install_root=$RUNNER_TEMP/blastline

# An action's checkout has no .git, and a tag can move, so the cache goes by content. The image
# counts too, since the binary needs its C library.
identify() {
  local digest
  cd "$source_root"
  digest=$(find . \( -name .git -o -name target \) -prune -o -type f -print | LC_ALL=C sort |
    git hash-object --no-filters --stdin-paths | git hash-object --stdin)
  echo "digest=${ImageOS:-other}-$digest" >>"$GITHUB_OUTPUT"
}

# From Blastline's own folder, so that the reviewed repository's Cargo settings play no part.
build() {
  local toolchain
  cd "$source_root"
  toolchain=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
  rustup toolchain install "$toolchain" --profile minimal --no-self-update
  cargo "+$toolchain" install --locked --path services/cli --root "$install_root" \
    --target-dir "$RUNNER_TEMP/blastline-target"
}

# A `workflow_run` counts as the event that started the other workflow.
is_review() {
  case ${TRIGGER:-$GITHUB_EVENT_NAME} in
  pull_request* | merge_group | issue_comment | workflow_run) return 0 ;;
  esac
  grep -qE '^--(pull-request|diff|patch|dry-run)\b' <<<"$INPUT_ARGUMENTS"
}

# GITHUB_REF names the event's branch, whatever the job has checked out.
holds_default_branch() {
  [[ $GITHUB_REF == "refs/heads/$DEFAULT_BRANCH" ]] || return 1
  [[ $(git symbolic-ref --quiet HEAD) == "$GITHUB_REF" ]] ||
    git merge-base --is-ancestor HEAD "${GITHUB_SHA:-$GITHUB_REF}" 2>/dev/null
}

run() {
  local blastline=${INPUT_BINARY:-$install_root/bin/blastline} arguments=(review) line
  [[ -z $INPUT_SERVER ]] || export BLASTLINE_SERVER=$INPUT_SERVER
  [[ -z $INPUT_SERVER_TOKEN ]] || export BLASTLINE_TOKEN=$INPUT_SERVER_TOKEN
  [[ -z ${INPUT_CA_CERT:-} ]] || export BLASTLINE_FORGE_CA_CERT=$INPUT_CA_CERT

  # Outside a pull request, the job fills the cache and keeps the server's graph current.
  if ! is_review; then
    [[ -z ${BLASTLINE_SERVER:-} ]] || ! holds_default_branch || exec "$blastline" index
    echo "::notice::Nothing is reviewed, since this job is for no pull request, and nothing is uploaded," \
      "which needs a server and a checkout of the default branch."
    return 0
  fi

  if [[ $IS_FORK == true && -n ${BLASTLINE_SERVER:-} && -z ${BLASTLINE_TOKEN:-} ]]; then
    echo "::notice::This job gets no secrets, so it reviews without the Blastline server and its traffic."
    unset BLASTLINE_SERVER
  fi
  [[ -z $INPUT_AUTHOR ]] || arguments+=(--author "$INPUT_AUTHOR")
  [[ -z $INPUT_FAIL_ON ]] || arguments+=(--fail-on "$INPUT_FAIL_ON")
  [[ -z $INPUT_SARIF ]] || arguments+=(--sarif "$INPUT_SARIF")
  while IFS= read -r line; do
    [[ -z $line ]] || arguments+=("$line")
  done <<<"${INPUT_ARGUMENTS//$'\r'/}"
  exec "$blastline" "${arguments[@]}"
}

case ${1:-} in
identify) identify ;;
build) build ;;
run) run ;;
*) echo "usage: action.sh identify|build|run" >&2 && exit 2 ;;
esac
