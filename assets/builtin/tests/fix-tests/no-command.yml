description: Nothing runs without a test command.
workflow: workflows/fix-tests
expect:
  status: failed
  reason: unresolved_reference
  ran: []
