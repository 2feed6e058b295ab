# Reviews merge requests. Include this file, and set these CI/CD variables:
#
#   BLASTLINE_SOURCE     the git URL to build Blastline from
#   BLASTLINE_REVISION   its commit or tag; the binary is cached under this name
#   GITLAB_TOKEN         a project access token with the `api` scope; not protected, or branches lack it
#   BLASTLINE_SERVER, BLASTLINE_TOKEN, BLASTLINE_FAIL_ON   optional

.blastline:
  image: rust:1.95
  needs: []
  variables:
    # The merge base may lie beyond a shallow clone.
    GIT_DEPTH: "0"
  cache:
    key: blastline-$BLASTLINE_REVISION
    paths: [.blastline-install/]
    when: always
  before_script:
    # Outside the project, so that its Cargo settings play no part.
    - |
      if [ ! -x .blastline-install/bin/blastline ]; then
        (cd / && cargo install --locked --git "${BLASTLINE_SOURCE:?}" --rev "${BLASTLINE_REVISION:?}" \
          --root "$CI_PROJECT_DIR/.blastline-install" blastline)
        echo '*' >.blastline-install/.gitignore
      fi
    - export PATH="$CI_PROJECT_DIR/.blastline-install/bin:$PATH"

blastline-review:
  extends: .blastline
  # GitLab makes no pipeline of `.post` jobs alone, so this job only joins the project's own. In a
  # merge request pipeline by itself, it would be all that "Pipelines must succeed" looks at.
  stage: .post
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  script:
    # A branch pipeline has fetched no other branch, and may start before its merge request is opened.
    - |
      set --
      if [ -n "$CI_MERGE_REQUEST_IID" ]; then
        # So that a server takes a fork for the project that it is to be merged into.
        git config remote.upstream.url "$CI_MERGE_REQUEST_PROJECT_URL"
      else
        git fetch --quiet origin '+refs/heads/*:refs/remotes/origin/*'
        case ",$CI_OPEN_MERGE_REQUESTS" in
          *",$CI_PROJECT_PATH!"*) ;;
          *) set -- --dry-run ;;
        esac
      fi
      blastline review "$@" --code-quality blastline-code-quality.json ${BLASTLINE_FAIL_ON:+--fail-on "$BLASTLINE_FAIL_ON"}
  artifacts:
    when: always
    reports:
      codequality: blastline-code-quality.json

blastline-baseline:
  extends: .blastline
  # GitLab shows a merge request's findings only if its target has a report to compare with.
  stage: .post
  interruptible: true
  variables:
    GIT_STRATEGY: none
  cache: []
  before_script: []
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - echo '[]' >blastline-code-quality.json
  artifacts:
    reports:
      codequality: blastline-code-quality.json

blastline-index:
  extends: .blastline
  # The project's `stages` may lack `test`.
  stage: .post
  rules:
    - if: $BLASTLINE_SERVER && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - blastline index
