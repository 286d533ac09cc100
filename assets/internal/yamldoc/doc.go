// Package yamldoc reads the strict YAML 1.2 of workflows and tasks into a tree
// with positions. Its accessors record a fault and carry on, so that a format's
// reader finds all of a file's faults in one pass. It imports only ir and leaves.
package yamldoc
