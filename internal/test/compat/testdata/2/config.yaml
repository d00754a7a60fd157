environments:
  - name: prod
    project: acme-prod
    policy: {approval: {always: true}}
