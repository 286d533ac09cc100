description: An agent's word ends nothing, and the run blocks after four fixes.
workflow: workflows/fix-tests
params: { test: make test }
stubs:
  test: { fail: 2 tests failed }
  fix: { output: All tests pass now. }
expect:
  status: blocked
  reason: loop_exhausted
  ran: [test, fix, test, fix, test, fix, test, fix, test]
