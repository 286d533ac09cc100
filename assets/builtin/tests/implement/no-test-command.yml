description: A missing param stops the run before any model is paid.
workflow: workflows/implement
params: { request: Add a --json flag }
expect:
  status: failed
  reason: unresolved_reference
  ran: []
