// Package testcase reads and writes the test cases of workflows. It imports
// assets, ir and the leaves, and runs nothing.
package testcase
