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
              desc: what runs a plan never resolves
            - pkg: akm/resolver/config
              desc: what runs a plan never reads config
            - pkg: akm/resolver/modelmap
              desc: what runs a plan never reads model maps
        nats-behind-journal:
          files: ["$all", "!${config-path}/journal/**"]
          deny:
            - pkg: github.com/nats-io
              desc: only journal talks to NATS
  exclusions:
    presets:
      - std-error-handling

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
