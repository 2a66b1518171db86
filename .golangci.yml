version: "2"
run:
  build-tags: [lab, labfull, bench, release]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilnesserr, unconvert, usestdlibvars, wastedassign]
  settings:
    # Imports run one way: each layer may use only those that it lists. Tests may look upwards.
    depguard:
      rules:
        libraries:
          files: ["**/cgroupfs/*.go", "**/systemdunit/*.go", "**/bpf/*.go", "**/collector/report/*.go", "!$test"]
          deny:
            - pkg: github.com/cgdoctor/cgdoctor/internal
            - pkg: github.com/cgdoctor/cgdoctor/collector$
        client:
          files: ["**/collector/client/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/cgdoctor/cgdoctor/collector/report]
        node:
          files: ["**/internal/node/**", "**/internal/schedule/**", "!$test"]
          list-mode: lax
          deny: &others
            - pkg: github.com/cgdoctor/cgdoctor/internal
            - pkg: github.com/cgdoctor/cgdoctor/collector$
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/source
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/source
            - github.com/cgdoctor/cgdoctor/internal/config
        facts:
          files: ["**/internal/facts/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/schedule
            - github.com/cgdoctor/cgdoctor/internal/source
            - github.com/cgdoctor/cgdoctor/internal/config
            - github.com/cgdoctor/cgdoctor/internal/facts
        rules:
          files: ["**/internal/rules/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/rules
        watching:
          files: ["**/internal/audit/**", "**/internal/eventsource/**", "**/internal/reload/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/schedule
            - github.com/cgdoctor/cgdoctor/internal/source
            - github.com/cgdoctor/cgdoctor/internal/config
            - github.com/cgdoctor/cgdoctor/internal/facts
            - github.com/cgdoctor/cgdoctor/internal/rules
            - github.com/cgdoctor/cgdoctor/internal/audit
            - github.com/cgdoctor/cgdoctor/internal/eventsource
        lifecycle:
          files: ["**/internal/lifecycle/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/schedule
            - github.com/cgdoctor/cgdoctor/internal/rules
            - github.com/cgdoctor/cgdoctor/internal/audit
        output:
          files: ["**/internal/output/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/buildinfo
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/source
            - github.com/cgdoctor/cgdoctor/internal/config
            - github.com/cgdoctor/cgdoctor/internal/facts
            - github.com/cgdoctor/cgdoctor/internal/rules
            - github.com/cgdoctor/cgdoctor/internal/lifecycle
            - github.com/cgdoctor/cgdoctor/internal/output
            - github.com/cgdoctor/cgdoctor/internal/since
        pipeline:
          files: ["**/internal/fix/**", "**/internal/bundle/**", "**/internal/target/**", "!**/supporttest/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/buildinfo
            - github.com/cgdoctor/cgdoctor/internal/node
            - github.com/cgdoctor/cgdoctor/internal/source
            - github.com/cgdoctor/cgdoctor/internal/config
            - github.com/cgdoctor/cgdoctor/internal/facts
            - github.com/cgdoctor/cgdoctor/internal/rules
            - github.com/cgdoctor/cgdoctor/internal/audit
            - github.com/cgdoctor/cgdoctor/internal/output
            - github.com/cgdoctor/cgdoctor/internal/fix
            - github.com/cgdoctor/cgdoctor/internal/bundle
        collector:
          files: ["**/collector/*.go", "!$test"]
          deny:
            - pkg: github.com/cgdoctor/cgdoctor/internal/daemon
            - pkg: github.com/cgdoctor/cgdoctor/internal/cli
        daemon:
          files: ["**/internal/daemon/**", "!$test"]
          deny:
            - pkg: github.com/cgdoctor/cgdoctor/internal/cli
        # It must compile for macOS and Windows, so it uses nothing that reads a node.
        plugin:
          files: ["**/internal/cluster/plugin/**", "**/internal/cmdline/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/buildinfo
            - github.com/cgdoctor/cgdoctor/internal/cmdline
            - github.com/cgdoctor/cgdoctor/internal/output/compare
            - github.com/cgdoctor/cgdoctor/internal/output/printable
            - github.com/cgdoctor/cgdoctor/internal/output/render
            - github.com/cgdoctor/cgdoctor/internal/since
        # It knows the node only through the daemon's socket.
        publisher:
          files: ["**/internal/cluster/publisher/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/cgdoctor/cgdoctor/internal/buildinfo
            - github.com/cgdoctor/cgdoctor/internal/output/printable
        # Only the plugin and the publisher talk to the API server.
        api-server:
          files:
            - "$all"
            - "!$test"
            - "!**/internal/cluster/**"
            - "!**/cmd/kubectl-cgdoctor/**"
            - "!**/cmd/cgdoctor-publisher/**"
            - "!**/lab/**"
          deny:
            - pkg: k8s.io/api/
            - pkg: k8s.io/apimachinery
            - pkg: k8s.io/cli-runtime
            - pkg: k8s.io/client-go
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
