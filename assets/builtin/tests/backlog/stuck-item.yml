description: An item that cannot be done is not ticked, and no later one begins.
workflow: workflows/backlog
stubs:
  list: { output: ["- [ ] Rotate the key", "- [ ] Document it"] }
  each[0]/work: { output: { done: false, summary: I have no access. } }
  work:check: { fail: true, output: The item is not done }
expect:
  status: blocked
  reason: gate_rejected
  ran: [list, work, "work:check", work, "work:check", work, "work:check"]
