description: No model is asked when the tests pass.
workflow: workflows/fix-tests
params: { test: make test }
stubs:
  test: { output: ok }
expect:
  ran: [test]
  outputs: { summary: The tests pass as they are. }
