# Try teams, policy and approvals with no cloud account:
#   stoker serve --sandbox --config docs/try-approvals.yaml
# Sign in as Developer, deploy to prod, then sign in as Approver.
teams:
  speech:
    developers: [group:speech]
    approvers: [group:speech-leads]
environments:
  - name: prod
    project: acme-prod
    policy:
      regions: [us-central1, europe-west1]
      gpus: [nvidia-l4]
      publicServices: false
      quota:
        us-central1: {nvidia-l4: 3}
        europe-west1: {nvidia-l4: 8}
      teams:
        "*": {gpus: 6, monthlyBudget: 5000}
      approval: {always: true}
