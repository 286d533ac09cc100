package app

import (
	"strings"
	"testing"

	"akm/resolver/config"
)

func TestServeStartsNoBuiltinWorkflow(t *testing.T) {
	a := &App{Dir: t.TempDir(), LoadConfig: func() (*config.Config, error) { return &config.Config{}, nil }}
	if _, err := a.registeredWorkflow("builtin//fix-tests"); err == nil || !strings.Contains(err.Error(), "is built in") {
		t.Errorf("got %v", err)
	}
}
