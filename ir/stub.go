package ir

// Role says who, at a step, gives an answer.
type Role string

// The roles. All but the first follow a colon in a name, as in "build:check".
const (
	// RoleStep is the step itself: its program, its model, its approval or its signal.
	RoleStep     Role = ""
	RoleCheck    Role = "check"
	RoleJudge    Role = "judge"
	RoleApproval Role = "approval"
	// RoleMerge is git, when it merges an isolated step's work back.
	RoleMerge Role = "merge"
)

// Stub is an answer that stands in for the outside world when a plan is
// simulated. Its zero value is a success with no output.
type Stub struct {
	// Output is a unit's result, or a signal's data. It is nil if there is none.
	Output JSON
	// Outputs and Env are what a program in a job writes to $GITHUB_OUTPUT and $GITHUB_ENV.
	Outputs, Env map[string]string

	// Reason is set for a failure. Message is then what a program wrote to stderr, or an engine's error.
	Reason              Reason
	Message             string
	ExitCode            *int
	Transient, Systemic bool
	// Down is a provider that cannot serve. A Transient failure implies it.
	Down bool

	// Approved or Rejected is set for a judge or a person, with Comment as their words.
	Approved, Rejected bool
	Comment, By        string
	// Unanswered is a person or a signal that never comes.
	Unanswered bool
	// Conflict names the files that do not merge.
	Conflict string
	// Items limits a rejection or a conflict to those of a map.
	Items []int

	CostUSD *float64
	Tokens  *int64
	// TakesMs is how long the answer takes to come, in simulated time.
	TakesMs int64
}
