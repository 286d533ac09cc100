description: Each item is committed before the next begins.
workflow: workflows/backlog
params: { test: make test }
stubs:
  list: { output: ["- [ ] Add a flag", "- [ ] Document it"] }
  work: { output: { done: true, summary: Done. } }
  work:check: [{ fail: TestHelp failed }, {}, {}]
  commit: [{ output: 1a2b3c4 Add a flag }, { output: 5d6e7f8 Document it }]
expect:
  ran: [list, work, "work:check", work, "work:check", commit, work, "work:check", commit]
  prompts:
    each[0]/work~l2: TestHelp failed
    each[1]/work: Document it
  outputs: { commits: [1a2b3c4 Add a flag, 5d6e7f8 Document it] }
