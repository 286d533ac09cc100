description: Each fix is told of the last failure, and of the fix before it.
workflow: workflows/fix-tests
params: { test: make test }
stubs:
  test: [{ fail: 2 tests failed }, { fail: 1 test failed }, { output: ok }]
  fix: [{ output: Mended the lexer. }, { output: Mended the lexer and the parser. }]
expect:
  ran: [test, fix, test, fix, test]
  prompts:
    repair#2/fix: 2 tests failed
    repair#3/fix: [1 test failed, Mended the lexer.]
  outputs: { summary: Mended the lexer and the parser. }
