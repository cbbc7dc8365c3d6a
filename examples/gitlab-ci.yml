# Previews merge requests, applies the default branch's plan on approval, and checks for drift on a schedule.
# Truce is a submodule at tools/truce. Set these CI/CD variables: AWS_REGION, AWS_READ_ROLE, AWS_DEPLOY_ROLE,
# PULUMI_BACKEND_URL and, masked, PULUMI_CONFIG_PASSPHRASE and GITLAB_TOKEN (api scope, Reporter role).
stages: [build, preview, apply]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  image: golang:1.26

build:
  stage: build
  interruptible: true
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    GOTOOLCHAIN: auto
    GOCACHE: $CI_PROJECT_DIR/.go/build
    GOMODCACHE: $CI_PROJECT_DIR/.go/modules
  cache:
    key: truce
    paths: [.go]
  script:
    - CGO_ENABLED=0 go build -C tools/truce -buildvcs=false -ldflags "-s -w" -o "$CI_PROJECT_DIR/bin/" .
  artifacts:
    paths: [bin/truce]
    expire_in: 1 week

.truce:
  id_tokens:
    AWS_ID_TOKEN:
      aud: sts.amazonaws.com
  variables:
    AWS_ROLE_ARN: $AWS_READ_ROLE
  before_script:
    - export PATH="$CI_PROJECT_DIR/bin:$PATH" AWS_WEB_IDENTITY_TOKEN_FILE="$(mktemp)"
    - printf %s "$AWS_ID_TOKEN" >"$AWS_WEB_IDENTITY_TOKEN_FILE"

preview:
  extends: .truce
  stage: preview
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - truce preview -s staging,prod --comment

plan:
  extends: .truce
  stage: preview
  rules:
    - if: $CI_PIPELINE_SOURCE == "push"
  script:
    - truce preview -s staging,prod --out plan.json
  artifacts:
    paths: [plan.json]
    expire_in: 1 week

apply:
  extends: .truce
  stage: apply
  environment: production
  resource_group: truce-apply
  variables:
    AWS_ROLE_ARN: $AWS_DEPLOY_ROLE
  rules:
    - if: $CI_PIPELINE_SOURCE == "push"
      when: manual
  script:
    - truce up --yes --plan plan.json --lock-timeout 10m

drift:
  extends: .truce
  stage: preview
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - truce drift --all
