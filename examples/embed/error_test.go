package embed_test

import (
	"fmt"

	"akm/engine"
	"akm/resolver"
)

// An error's text can change, and its code does not.
func Example_errorCode() {
	r, err := resolver.Open()
	check(err)
	_, err = r.LocateWorkflow("workflows/missing", workingDir())
	fmt.Println(engine.ErrorCode(err))
	// Output: ASSET_NOT_FOUND
}
