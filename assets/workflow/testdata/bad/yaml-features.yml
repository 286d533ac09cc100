on: workflow_dispatch
env: &shared { A: !secret b }
jobs:
  main:
    runs-on: self-hosted
    runs-on: self-hosted
    env: *shared
    defaults: &loop { run: *loop }
    steps:
      - run: ls
        <<: { shell: sh }
---
more: 1
