package app

import (
	"testing"

	"akm/ir"
)

func TestASecretIsHiddenAnywhereInADefault(t *testing.T) {
	const hidden = `{"default":"<redacted>"}`
	for _, c := range []struct{ name, schema, want string }{
		{"api_token", `{"default":"q8Zr2LmX0vTb7KpWn4Hs"}`, hidden},
		{"api_token", `{"default":["q8Zr2LmX0vTb7KpWn4Hs"]}`, hidden},
		{"service", `{"default":{"api_token":"q8Zr2LmX0vTb7KpWn4Hs"}}`, hidden},
		{"service", `{"default":{"region":"north"}}`, `{"default":{"region":"north"}}`},
		{"api_token", `{"type":"string"}`, `{"type":"string"}`},
	} {
		plan := &ir.Plan{Params: map[string]ir.JSON{c.name: ir.JSON(c.schema)}}
		if got := string(DeclaredParams(plan)[c.name]); got != c.want {
			t.Errorf("%s %s is shown as %s", c.name, c.schema, got)
		}
	}
}
