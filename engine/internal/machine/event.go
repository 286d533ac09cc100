package machine

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"akm/ir"
)

// Event is one entry of a run's history. Exactly one field is set.
//
// A record holds facts, then the decisions that followed from them, then any
// claims of the units just scheduled. Times are Unix milliseconds.
type Event struct {
	// Facts come from outside.
	RunStarted        *RunStarted        `json:"runStarted,omitempty"`
	DriverStarted     *DriverStarted     `json:"driverStarted,omitempty"`
	RunRestored       *RunRestored       `json:"runRestored,omitempty"`
	RunAmended        *RunAmended        `json:"runAmended,omitempty"`
	RunReopened       *RunReopened       `json:"runReopened,omitempty"`
	StopRequested     *StopRequested     `json:"stopRequested,omitempty"`
	AttemptClaimed    *AttemptClaimed    `json:"attemptClaimed,omitempty"`
	AttemptSent       *AttemptSent       `json:"attemptSent,omitempty"`
	AttemptSpent      *AttemptSpent      `json:"attemptSpent,omitempty"`
	ConversationSaved *ConversationSaved `json:"conversationSaved,omitempty"`
	AttemptEnded      *AttemptEnded      `json:"attemptEnded,omitempty"`
	AttemptLost       *AttemptLost       `json:"attemptLost,omitempty"`
	ApprovalAnswered  *ApprovalAnswered  `json:"approvalAnswered,omitempty"`
	FilesSettled      *FilesSettled      `json:"filesSettled,omitempty"`
	SignalSent        *SignalSent        `json:"signalSent,omitempty"`

	// Decisions come from Decide.
	StepStarted    *StepStarted    `json:"stepStarted,omitempty" decision:"true"`
	UnitScheduled  *UnitScheduled  `json:"unitScheduled,omitempty" decision:"true"`
	UnitReused     *UnitReused     `json:"unitReused,omitempty" decision:"true"`
	UnitWithdrawn  *UnitWithdrawn  `json:"unitWithdrawn,omitempty" decision:"true"`
	AttemptHalted  *AttemptHalted  `json:"attemptHalted,omitempty" decision:"true"`
	UnitDeferred   *UnitDeferred   `json:"unitDeferred,omitempty" decision:"true"`
	UnitFinished   *UnitFinished   `json:"unitFinished,omitempty" decision:"true"`
	GateReached    *GateReached    `json:"gateReached,omitempty" decision:"true"`
	StepFinished   *StepFinished   `json:"stepFinished,omitempty" decision:"true"`
	StepReopened   *StepReopened   `json:"stepReopened,omitempty" decision:"true"`
	RunStopped     *RunStopped     `json:"runStopped,omitempty" decision:"true"`
	BlockStarted   *BlockStarted   `json:"blockStarted,omitempty" decision:"true"`
	BlockFinished  *BlockFinished  `json:"blockFinished,omitempty" decision:"true"`
	FilesRequested *FilesRequested `json:"filesRequested,omitempty" decision:"true"`
	HandlerCalled  *HandlerCalled  `json:"handlerCalled,omitempty" decision:"true"`
	HandlersReset  *HandlersReset  `json:"handlersReset,omitempty" decision:"true"`
}

// payload is what each field of Event points to.
type payload interface {
	// apply changes the state, or refuses if the event cannot follow those before it.
	apply(*State) error
	// describe words the event for people. The state has taken it in.
	describe(*State) Description
}

// Description is an event as it is told to people.
type Description struct {
	// Step and Attempt are what it is about. Both are nil for the whole run.
	Step    *Step
	Attempt *Attempt
	// UnitID is set for a unit that has no attempt.
	UnitID string
	// Status is what it made of its run, step or unit, if it ended one.
	Status Status
	Cause  Cause
	Text   string
	// Aside adds to Text where there is room.
	Aside string
	// News marks an event that is worth telling as it happens.
	News bool
	// Counts marks one that changes the count of a map's finished items.
	Counts bool
}

// ErrTooNew marks what a later version wrote.
var ErrTooNew = errors.New("unknown to this version")

// Apply folds one event, recorded at the given time, into s. It refuses an
// event that is unknown or that cannot follow those before it.
func (s *State) Apply(e Event, at int64) error {
	if (s.Plan == nil) != (e.RunStarted != nil) {
		return errors.New("a run starts once, with its first event")
	}
	s.UpdatedAt = at
	if n := len(s.Epochs); n > 0 && e.DriverStarted == nil {
		s.Epochs[n-1].LastAt, s.Epochs[n-1].Stopped = at, e.RunStopped
	}
	if p, _ := e.payload(); p != nil {
		return p.apply(s)
	}
	return fmt.Errorf("%w: an event", ErrTooNew)
}

// Describe words an event that s has taken in.
func (s *State) Describe(e Event) Description {
	p, _ := e.payload()
	d := p.describe(s)
	if d.Attempt != nil {
		d.Step, d.UnitID = d.Attempt.Unit.Step, d.Attempt.UnitID()
	}
	return d
}

// payload returns the field that is set, and its place in Event.
func (e *Event) payload() (payload, int) {
	fields := reflect.ValueOf(e).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); !field.IsNil() {
			return field.Interface().(payload), i
		}
	}
	return nil, 0
}

func eventOf(p payload) (e Event) {
	fields, value := reflect.ValueOf(&e).Elem(), reflect.ValueOf(p)
	for i := range fields.NumField() {
		if field := fields.Field(i); field.Type() == value.Type() {
			field.Set(value)
			break
		}
	}
	return e
}

func (e Event) tag(key string) string {
	_, i := e.payload()
	return reflect.TypeFor[Event]().Field(i).Tag.Get(key)
}

// Name is the event's name in the journal.
func (e Event) Name() string { return strings.TrimSuffix(e.tag("json"), ",omitempty") }

// IsDecision tells what Decide returns from a fact.
func (e Event) IsDecision() bool { return e.tag("decision") != "" }

// VisitBlobs calls visit with the hash of each blob that the event names, in
// any Value at any depth.
func (e Event) VisitBlobs(visit func(hash string)) {
	p, _ := e.payload()
	visitBlobs(reflect.ValueOf(p), visit)
}

func visitBlobs(v reflect.Value, visit func(hash string)) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.Type() != reflect.TypeFor[*ir.Plan]() {
			visitBlobs(v.Elem(), visit)
		}
	case reflect.Struct:
		if value, ok := reflect.TypeAssert[Value](v); ok && value.Blob != "" {
			visit(value.Blob)
		}
		for i := range v.NumField() {
			visitBlobs(v.Field(i), visit)
		}
	case reflect.Map:
		for _, member := range v.Seq2() {
			visitBlobs(member, visit)
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type() != reflect.TypeFor[ir.JSON](); i++ {
			visitBlobs(v.Index(i), visit)
		}
	default:
	}
}

// onStep makes a change to a step. The change reports whether its event fits.
func (s *State) onStep(path string, change func(*Step) bool) error {
	st := s.byPath[path]
	if st == nil || !change(st) {
		return fmt.Errorf("the event does not fit the state of step %q", path)
	}
	s.file(st)
	return nil
}

// onAttempt is onStep for an event about an attempt.
func (s *State) onAttempt(n int, change func(*Attempt) bool) error {
	if n < 1 || n > len(s.Attempts) || !change(s.Attempts[n-1]) {
		return fmt.Errorf("the event does not fit the state of attempt %d", n)
	}
	s.file(s.Attempts[n-1].Unit.Step)
	return nil
}
