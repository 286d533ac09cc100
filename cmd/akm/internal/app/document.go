package app

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/ir"
	"akm/resolver/config"
)

// Failure is the form in which every front end gives an error as JSON.
type Failure struct {
	OK          bool              `json:"ok"`
	Error       string            `json:"error"`
	Code        diag.Code         `json:"code,omitempty"`
	Hint        string            `json:"hint,omitempty"`
	Diagnostics []diag.Diagnostic `json:"diagnostics,omitempty"`
}

// FailureOf describes an error. Its Code is empty if the error is an internal one.
func FailureOf(err error) Failure {
	f := Failure{Error: err.Error()}
	if e, ok := errors.AsType[*diag.Error](err); ok {
		f.Code, f.Hint, f.Diagnostics = e.Code, e.Hint, e.Diagnostics
	}
	return f
}

// Document returns a result as a JSON tree. With ok, an object that has no "ok" member gets one.
func Document(result any, ok *bool) (*jsondoc.Node, error) {
	data, err := ir.Encode(result)
	if err != nil {
		return nil, err
	}
	root, faults := jsondoc.Parse("result", bytes.ToValidUTF8(data, []byte("\ufffd")))
	if root == nil {
		return nil, fmt.Errorf("encoding the result: %s", faults[0].Message)
	}
	if ok != nil && root.Is(jsondoc.Object) && root.Get("ok") == nil {
		root.Children = slices.Insert(root.Children, 0, &jsondoc.Node{Key: "ok", Kind: jsondoc.Bool, Text: strconv.FormatBool(*ok)})
	}
	return root, nil
}

// Formats and DetailLevels are the values of the settings output.format and output.detail.
var (
	Formats      = config.Formats
	DetailLevels = config.Details
)
