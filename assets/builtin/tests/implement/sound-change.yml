description: A change that no reviewer faults needs no fixes.
workflow: workflows/implement
params: { request: Add a --json flag, test: make test }
stubs:
  base: { output: 4b825dc }
  plan: { output: Add the flag in main.go. }
  plan:approval: { approve: true }
  change: { output: Added the flag. }
  change:check: {}
  diff: { output: +json := flag.Bool }
  review: { output: { problems: [] } }
expect:
  ran: [base, plan, change, "change:check", diff, review, review, review]
  skipped: [fix]
  prompts:
    change: [Add a --json flag, Add the flag in main.go.]
    review[1]: [+json := flag.Bool, edge cases]
  outputs: { summary: Added the flag. }
