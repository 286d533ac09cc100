description: Edits that do not merge block the run before its test.
workflow: workflows/migrate
params: { instruction: Replace var, files: "*.js", check: node --check "$1", test: npm test }
stubs:
  list: { output: [a.js, b.js] }
  edit: { output: Replaced. }
  edit:check: {}
  each:merge: { conflict: shared.js, items: [1] }
expect:
  status: blocked
  reason: merge_conflict
