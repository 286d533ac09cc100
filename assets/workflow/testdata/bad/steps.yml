on: { schedule: [{ cron: "@daily" }, { cron: "61 * * * *" }] }
jobs:
  main:
    runs-on: [self-hosted, gpu, large]
    continue-on-error: true
    steps:
      - { id: a, run: ls, uses: commands/x }
      - { name: Nothing }
      - { id: a, run: ls, with: {}, shell: fish, working-directory: /tmp }
      - { id: a b, uses: commands/x, shell: sh, timeout-minutes: 0 }
      - { uses: akm/command }
      - { uses: akm/command, with: { ref: commands/x, content: y, args: z } }
      - { id: main-8, uses: tidy, env: { A-B: [1] } }
      - { run: " " }
  bare: { steps: [] }
