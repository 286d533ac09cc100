description: Nothing is edited until the plan is approved.
workflow: workflows/implement
params: { request: Add a --json flag, test: make test }
stubs:
  base: { output: 4b825dc }
  plan: { output: Add the flag in main.go. }
  plan:approval: { unanswered: true }
expect:
  status: waiting
  ran: [base, plan]
