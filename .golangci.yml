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
    - forbidigo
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
    rules:
      - linters: [forbidigo]
        text: ask runtype
        path: _test\.go$|^internal/(fleet/runtype|store|view/wire|server|test)/
      - linters: [forbidigo]
        text: direct write
        path: _test\.go$|^internal/(runner/write\.go|gcp/cloudrun/|sandbox/demo/|test/)
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^model\.Run\.(Operation|Cause)$', msg: "ask runtype.Of(run); only storage, the wire, logs and metrics read these"}
        - {pattern: '^cloudrun\.Client\.Writer$', msg: "a direct write goes through internal/runner/write.go"}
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
          files: ["!**/stacks/*.go", "!**/internal/test/bench/stock_test.go"]
          deny: [{pkg: github.com/pulumi/pulumi/sdk/v3/go/auto, desc: only stacks drives the engine}]
        provider-sdk:
          files: ["!**/programs/*.go"]
          deny: [{pkg: github.com/pulumi/pulumi-gcp, desc: only programs declares resources}]
        testbed:
          files: ["!$test", "!**/internal/test/**"]
          deny: [{pkg: github.com/stoker/stoker/internal/test/, desc: it is for tests}]
        spec:
          files: ["**/programs/spec/*.go", "**/stacks/event/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/stoker/stoker/internal/workload/yamltree]
          deny:
            - {pkg: github.com/stoker/stoker, desc: these are at the bottom}
            - {pkg: github.com/pulumi, desc: these know nothing of Pulumi}
        emulator:
          files: ["**/internal/sandbox/emulator/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/stoker/stoker/internal/httputil/loopback]
          deny: [{pkg: github.com/stoker/stoker, desc: the emulator shares no rule with Stoker}]
        core:
          files: ["**/internal/model/*.go", "**/internal/store/*.go", "**/internal/fleet/**", "**/internal/workload/**", "**/internal/view/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/stoker/stoker/internal/fleet
            - github.com/stoker/stoker/internal/gcp/cloudnames
            - github.com/stoker/stoker/internal/gcp/cloudrun
            - github.com/stoker/stoker/internal/install/keys
            - github.com/stoker/stoker/internal/model
            - github.com/stoker/stoker/internal/store
            - github.com/stoker/stoker/internal/view/
            - github.com/stoker/stoker/internal/workload/
            - github.com/stoker/stoker/programs/spec
            - github.com/stoker/stoker/stacks/event
          deny: [{pkg: github.com/stoker/stoker, desc: the core knows nothing of its callers or of the engine}]
        pure:
          files: ["**/internal/model/*.go", "**/internal/workload/**", "**/internal/fleet/runtype/*.go", "!$test"]
          deny:
            - {pkg: github.com/stoker/stoker/internal/fleet, desc: these read no database and call no server}
            - {pkg: github.com/stoker/stoker/internal/store, desc: these read no database and call no server}
            - {pkg: github.com/stoker/stoker/internal/gcp/cloudrun, desc: these read no database and call no server}
        runner:
          files: ["**/internal/runner/*.go", "**/stacks/*.go", "!$test"]
          deny: [{pkg: cloud.google.com/go, desc: a kind's resources are known to internal/runner/drivers}]
        client:
          files: ["**/api/client/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/stoker/stoker/programs/spec, github.com/stoker/stoker/stacks/event]
          deny: [{pkg: github.com/stoker/stoker, desc: other programs import it}]
        command-line:
          files: ["**/internal/cli/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/stoker/stoker/internal/fleet/runtype]
          deny:
            - {pkg: github.com/stoker/stoker/internal/fleet, desc: go through api/client}
            - {pkg: github.com/stoker/stoker/internal/store, desc: go through api/client}
        fronts:
          files: ["**/api/*.go", "**/web/*.go", "**/web/internal/**", "**/internal/slack/*.go", "**/internal/agents/*.go", "!$test"]
          deny:
            - {pkg: github.com/stoker/stoker/internal/store, desc: go through fleet}
            - {pkg: github.com/stoker/stoker/internal/runner, desc: go through fleet}
            - {pkg: github.com/stoker/stoker/internal/fleet/admission, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/calls, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/commit, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/observe, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/queue, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/restore, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/txn, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/upkeep, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/versions, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/internal/fleet/worker, desc: it checks no role}
            - {pkg: github.com/stoker/stoker/stacks$, desc: go through fleet}
        portal-areas:
          files: ["**/web/internal/**", "!**/web/internal/pages/stack/*.go"]
          deny: [{pkg: github.com/stoker/stoker/web/internal/pages, desc: "what areas share goes in ui, forms or portal"}]
        portal-stack:
          files: ["**/web/internal/pages/stack/*.go"]
          list-mode: lax
          allow: [github.com/stoker/stoker/web/internal/pages/stack/]
          deny: [{pkg: github.com/stoker/stoker/web/internal/pages, desc: a stack's page imports only its own parts}]
