description: The budget stops a costly run.
workflow: workflows/fix-tests
params: { test: make test }
stubs:
  test: { fail: 2 tests failed }
  fix: { output: Tried., cost: 8 }
expect:
  status: failed
  reason: budget_exceeded
  ran: [test, fix, test, fix]
