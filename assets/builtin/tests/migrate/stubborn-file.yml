description: A file that keeps failing holds up no other, and a resume redoes it alone.
workflow: workflows/migrate
params: { instruction: Replace var, files: "*.js", check: node --check "$1" }
resumes: 1
stubs:
  list: { output: [a.js, b.js] }
  edit: { output: Replaced. }
  each[0]/edit:check: [{ fail: SyntaxError }, { fail: SyntaxError }, { fail: SyntaxError }, {}]
  each[1]/edit:check: [{}]
expect:
  skipped: [test]
