// Package schemas holds the published JSON Schemas, and validates values
// against the bounded subset of JSON Schema that authors may write. Of ours it
// imports only the leaves under internal.
//
// No Go name here is promised. They are exported for akm's own packages, and can change.
package schemas
