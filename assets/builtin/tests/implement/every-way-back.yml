description: The person, the tests and a reviewer each send the work back.
workflow: workflows/implement
params: { request: Add a --json flag, test: make test }
stubs:
  base: { output: 4b825dc }
  plan: [{ output: Rewrite the program. }, { output: Add the flag in main.go. }]
  plan:approval: [{ reject: Keep it small. }, { approve: true }]
  change: { output: Added the flag. }
  change:check: [{ fail: TestHelp failed }, {}]
  diff: { output: +json := flag.Bool }
  review: { output: { problems: [] } }
  review[2]: { output: { problems: ["main.go:9: no test sets the flag"] } }
  fix: { output: Added the flag and its test. }
  fix:check: {}
expect:
  ran: [base, plan, plan, change, "change:check", change, "change:check", diff, review, review, review, fix, "fix:check"]
  prompts:
    plan~l2: Keep it small.
    change~l1: Add the flag in main.go.
    change~l2: TestHelp failed
    fix: no test sets the flag
  outputs: { summary: Added the flag and its test. }
