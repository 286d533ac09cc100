description: Only the file that fails its check is edited again.
workflow: workflows/migrate
params: { instruction: Replace var, files: "*.js", check: node --check "$1", test: npm test }
stubs:
  list: { output: [a.js, b.js] }
  edit: { output: Replaced. }
  edit:check: {}
  each[1]/edit:check: [{ fail: SyntaxError }, {}]
  test: {}
expect:
  ran: [list, "each[0]/edit", "edit:check", "each[1]/edit", "edit:check", "each[1]/edit", "edit:check", test]
  prompts:
    each[1]/edit~l1: [Replace var, b.js]
    each[1]/edit~l2: SyntaxError
  outputs: { notes: [Replaced., Replaced.] }
