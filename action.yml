name: magui review
description: Have several AI coding agents review a pull request, check each other's findings, and post one review
inputs:
  agents:
    description: Who reviews, as in claude,codex. Install their CLIs in an earlier step.
    required: true
  pull:
    description: The pull request's number or URL
    default: ${{ github.event.pull_request.number }}
  config:
    description: A settings file for magui. Without one, no settings are read from the checkout.
    default: /dev/null
  max-cost:
    description: Start no call once this many US dollars are spent
    default: ""
  fail-on-findings:
    description: Whether a blocking finding fails the step. A review that could not be finished always does.
    default: "true"
  token:
    description: A token that can read the repository and write to its pull requests
    default: ${{ github.token }}
outputs:
  verdict:
    description: clean or findings. It is empty if the review could not be finished.
    value: ${{ steps.review.outputs.verdict }}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
      env:
        GH_TOKEN: ${{ inputs.token }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: review
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/review"'
      env:
        GH_TOKEN: ${{ inputs.token }}
        REVIEW_AGENTS: ${{ inputs.agents }}
        REVIEW_PULL: ${{ inputs.pull }}
        REVIEW_CONFIG: ${{ inputs.config }}
        REVIEW_MAX_COST: ${{ inputs.max-cost }}
        REVIEW_FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
