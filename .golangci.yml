version: "2"

run:
  build-tags: [browser, harnesses, install]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        # This is why a resumed run cannot see later edits to its sources.
        frozen-plan-only:
          files: ["${config-path}/engine/**", "${config-path}/journal/**", "${config-path}/lowering/**"]
          deny:
            - pkg: akm/assets
              desc: what runs a plan never reads sources
            - pkg: akm/resolver
              desc: what runs a plan never resolves, and reads no config or model map
        front-ends-use-app:
          files:
            - "${config-path}/cmd/akm/internal/cli/**"
            - "${config-path}/cmd/akm/internal/web/**"
            - "${config-path}/cmd/akm/internal/mcp/**"
            - "${config-path}/cmd/akm/internal/api/**"
            - "!$test"
          deny:
            - pkg: akm/resolver
              desc: a front end resolves through app
            - pkg: akm/scheduler
              desc: a front end schedules through app
            - pkg: akm/journal
              desc: a front end reaches the journal through app
        app-imports-no-front-end:
          files: ["${config-path}/cmd/akm/internal/app/**", "${config-path}/cmd/akm/internal/wording/**"]
          deny:
            - pkg: akm/cmd/akm/internal/cli
              desc: front ends call app, not the reverse
            - pkg: akm/cmd/akm/internal/web
              desc: front ends call app, not the reverse
            - pkg: akm/cmd/akm/internal/mcp
              desc: front ends call app, not the reverse
            - pkg: akm/cmd/akm/internal/api
              desc: front ends call app, not the reverse
            - pkg: akm/cmd/akm/internal/daemon
              desc: the daemons call app, not the reverse
        internal-holds-leaves:
          list-mode: lax
          files: ["${config-path}/internal/**"]
          allow: [akm/internal/]
          deny:
            - pkg: akm/
              desc: a package in internal/ imports nothing of ours outside it
        nats-behind-journal:
          files: ["$all", "!${config-path}/journal/**"]
          deny:
            - pkg: github.com/nats-io
              desc: only journal talks to NATS
  exclusions:
    presets:
      - std-error-handling
    rules:
      # An event that always fits still has the signature of the others.
      - path: engine/internal/machine/
        linters: [unparam]
        text: \.apply - result 0

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [akm]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
