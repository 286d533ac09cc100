package health

import (
	"context"
	"slices"
	"time"

	"akm/engine"
	"akm/journal"
	"akm/resolver/config"
)

// Status is the outcome of a check, or of all of them.
type Status string

// The statuses. Unknown means that there was nothing to check, or no way to.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Unknown Status = "unknown"
)

// Check is one finding.
type Check struct {
	Name       string    `json:"name"`
	Kind       string    `json:"kind"`
	Status     Status    `json:"status"`
	Message    string    `json:"message"`
	Confidence string    `json:"confidence"`
	Evidence   *Evidence `json:"evidence,omitempty"`
}

// Evidence lists what is wrong, a line each, with its remedy.
type Evidence struct {
	Problems []string `json:"problems"`
}

func newCheck(name string, status Status, message string, problems ...string) Check {
	c := Check{Name: name, Kind: "deterministic", Status: status, Message: message, Confidence: "high"}
	if len(problems) > 0 {
		c.Evidence = &Evidence{Problems: problems}
	}
	return c
}

// Report is the result of all checks. Only one of HardChecks can fail.
type Report struct {
	SchemaVersion int       `json:"schemaVersion"`
	OK            bool      `json:"ok"`
	Status        Status    `json:"status"`
	Since         time.Time `json:"since"`
	HardChecks    []Check   `json:"hardChecks"`
	Advisories    []Check   `json:"advisories"`
	Metrics       Metrics   `json:"metrics"`
	// Workers are the live ones of named queues.
	Workers []engine.Worker `json:"workers"`
}

// Options say what to check.
type Options struct {
	// Dir is where an engine with no workspace would run.
	Dir     string
	Dirs    config.Dirs
	Journal journal.Options
	// Since starts the period that the failure rates cover.
	Since time.Time
	// Probe allows one request to each configured endpoint.
	Probe bool
}

// Examine runs every check. A broken config makes those that need it Unknown.
func Examine(ctx context.Context, o Options) Report {
	r := Report{SchemaVersion: 3, Status: Pass, Since: o.Since.UTC(), Workers: []engine.Worker{}}
	r.checkSetup(ctx, o)
	r.checkJournal(ctx, o)
	for _, c := range slices.Concat(r.HardChecks, r.Advisories) {
		if c.Status == Fail || c.Status == Warn && r.Status == Pass {
			r.Status = c.Status
		}
	}
	r.OK = r.Status != Fail
	return r
}
