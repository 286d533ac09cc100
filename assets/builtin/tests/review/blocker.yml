description: A confirmed blocker requests changes, once its file is a real one.
workflow: workflows/review
stubs:
  diff: { output: -if err != nil }
  review: [{ output: "store.go:7: the error is dropped" }, { output: None. }, { output: None. }]
  verdict:
    - output: { summary: It loses writes., findings: [{ file: stor.go, line: 7, severity: blocker, problem: The error is dropped. }] }
    - output: { summary: It loses writes., findings: [{ file: store.go, line: 7, severity: blocker, problem: The error is dropped. }] }
  verdict:check: [{ fail: true, output: There is no file stor.go. }, {}]
expect:
  ran: [diff, review, review, review, verdict, "verdict:check", verdict, "verdict:check"]
  prompts:
    review[1]: [-if err != nil, untrusted input]
    verdict~l1: the error is dropped
    verdict~l2: There is no file stor.go.
  outputs: { decision: request-changes }
