package engine

import "akm/internal/diag"

// ErrorCode returns the stable code of an error from any of akm's packages, such
// as "ASSET_NOT_FOUND". It is the code that the command line prints, and is empty
// for an error that has none.
func ErrorCode(err error) string { return string(diag.CodeOf(err)) }
