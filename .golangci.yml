version: "2"

run:
  build-tags: [bench, chaos, gcp, keep]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/stoker/stoker]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        # Stoker's job is to start programs and open files under folders that the operator names.
        - G204
        - G304
        - G702
        - G703
      config:
        G301: "0755" # The toolchain is installed by one user and run by another.
        G306: "0700" # Tests write scripts.
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      tb: {name: false, begin: false}
    # Imports point one way. docs/architecture.md has the picture.
    depguard:
      rules:
        automation-api:
          files: ["!**/stacks/*.go", "!**/internal/bench/stock_test.go"]
          deny: [{pkg: github.com/pulumi/pulumi/sdk/v3/go/auto, desc: only stacks drives the engine}]
        provider-sdk:
          files: ["!**/programs/*.go"]
          deny: [{pkg: github.com/pulumi/pulumi-gcp, desc: only programs declares resources}]
        testbed:
          files: ["!$test", "!**/internal/testbed/**"]
          deny: [{pkg: github.com/stoker/stoker/internal/testbed, desc: it is for tests}]
        spec:
          files: ["**/programs/spec/*.go", "**/stacks/event/*.go", "!$test"]
          deny:
            - {pkg: github.com/stoker/stoker, desc: these are at the bottom}
            - {pkg: github.com/pulumi, desc: these know nothing of Pulumi}
        emulator:
          files: ["**/internal/emulator/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/stoker/stoker/internal/loopback]
          deny: [{pkg: github.com/stoker/stoker, desc: the emulator shares no rule with Stoker}]
        core:
          files: ["**/internal/model/*.go", "**/internal/store/*.go", "**/internal/fleet/*.go", "**/internal/scheduler/*.go", "**/internal/capacity/*.go", "**/internal/convert/*.go", "**/internal/drift/*.go", "**/internal/kinds/*.go", "**/internal/policy/*.go", "**/internal/wire/*.go", "**/internal/words/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/stoker/stoker/internal/capacity
            - github.com/stoker/stoker/internal/cloudnames
            - github.com/stoker/stoker/internal/cloudrun
            - github.com/stoker/stoker/internal/convert
            - github.com/stoker/stoker/internal/cost
            - github.com/stoker/stoker/internal/drift
            - github.com/stoker/stoker/internal/fleet
            - github.com/stoker/stoker/internal/keys
            - github.com/stoker/stoker/internal/kinds
            - github.com/stoker/stoker/internal/model
            - github.com/stoker/stoker/internal/policy
            - github.com/stoker/stoker/internal/store
            - github.com/stoker/stoker/internal/templates
            - github.com/stoker/stoker/internal/wire
            - github.com/stoker/stoker/internal/words
            - github.com/stoker/stoker/programs/spec
            - github.com/stoker/stoker/stacks/event
          deny: [{pkg: github.com/stoker/stoker, desc: the core knows nothing of its callers or of the engine}]
        runner:
          files: ["**/internal/runner/*.go", "**/stacks/*.go", "!$test"]
          deny: [{pkg: cloud.google.com/go, desc: a kind's resources are known to internal/drivers}]
        client:
          files: ["**/api/client/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/stoker/stoker/programs/spec, github.com/stoker/stoker/stacks/event]
          deny: [{pkg: github.com/stoker/stoker, desc: other programs import it}]
        command-line:
          files: ["**/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: github.com/stoker/stoker/internal/fleet, desc: go through api/client}
            - {pkg: github.com/stoker/stoker/internal/store, desc: go through api/client}
        fronts:
          files: ["**/api/*.go", "**/web/*.go", "**/internal/slack/*.go", "!$test"]
          deny:
            - {pkg: github.com/stoker/stoker/internal/store, desc: go through fleet}
            - {pkg: github.com/stoker/stoker/internal/runner, desc: go through fleet}
            - {pkg: github.com/stoker/stoker/internal/drivers, desc: go through fleet}
            - {pkg: github.com/stoker/stoker/stacks$, desc: go through fleet}
