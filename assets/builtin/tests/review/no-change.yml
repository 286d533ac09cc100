description: A branch with no change is not approved, and no model is asked.
workflow: workflows/review
stubs:
  diff: { fail: Nothing differs from main. }
expect:
  status: failed
  ran: [diff]
