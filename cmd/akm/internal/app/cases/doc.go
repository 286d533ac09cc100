// Package cases runs the test cases of workflows, and makes one from a real run.
// It joins assets/testcase, which reads them, to engine/simulation, which runs a plan.
package cases
