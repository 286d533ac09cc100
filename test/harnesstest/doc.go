// Package harnesstest runs coding harnesses through the akm binary.
//
// Under the build tag "harnesses", which `make harnesses` sets, it runs the real
// programs pinned in package.json against a mock model. Aider, Amazon Q and
// OpenHands are stand-in scripts, and need no tag.
package harnesstest
