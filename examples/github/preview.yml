# Previews every pull request into one comment. Truce is a submodule at tools/truce.
name: Preview

# Never pull_request_target: a preview runs the branch's program, and that event would give it secrets.
on: pull_request

permissions: {}

concurrency:
  group: truce-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_READ_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: ./tools/truce
        with:
          stack: staging,prod
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}

  # A fork gets no cloud credentials, so its files are only checked.
  validate:
    if: github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false
      - uses: ./tools/truce
        with:
          command: validate
