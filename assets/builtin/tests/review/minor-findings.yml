description: Minor findings do not hold a branch back.
workflow: workflows/review
params: { angles: [Spelling] }
stubs:
  diff: { output: +// Teh store. }
  review: { output: "store.go:1: a typo" }
  verdict:
    output: { summary: It is sound., findings: [{ file: store.go, line: 1, severity: minor, problem: A typo. }] }
  verdict:check: {}
expect:
  outputs: { decision: approve, summary: It is sound. }
