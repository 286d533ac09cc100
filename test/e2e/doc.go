// Package e2e tests akm through its real binary. Tests in any package may use
// it, and it may import any package of ours.
//
// A Go test starts with New. A script is a file in testdata, run by testscript
// with the commands that RunScripts describes.
package e2e
