package app

import (
	"cmp"
	"context"
	"strings"
	"time"

	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

// EventTypes maps the journal's events to the types that AKM's log has.
var EventTypes = map[string]string{
	"runStarted": "workflow_started", "runStopped": "workflow_finished",
	"stepStarted": "workflow_step_updated", "stepFinished": "workflow_step_completed",
	"attemptClaimed": "workflow_unit_started", "unitFinished": "workflow_unit_finished",
	"stopRequested": "workflow_abandoned",
}

func eventType(e engine.Event) string {
	switch {
	case e.Type == "runStopped" && e.Status == view.Active, e.Type == "stopRequested" && e.Cause != view.ByAbandon:
		return ""
	case e.Type == "stepFinished" && e.Status != view.Completed:
		return EventTypes["stepStarted"]
	default:
		return EventTypes[e.Type]
	}
}

// EventList has the oldest event first.
type EventList struct {
	SchemaVersion int     `json:"schemaVersion"`
	TotalCount    int     `json:"totalCount"`
	NextOffset    uint64  `json:"nextOffset"`
	Events        []Event `json:"events"`
}

// Event is an event in the form that AKM's log has.
type Event struct {
	SchemaVersion int           `json:"schemaVersion"`
	ID            uint64        `json:"id"`
	Time          time.Time     `json:"ts"`
	Type          string        `json:"eventType"`
	Ref           string        `json:"ref"`
	Metadata      EventMetadata `json:"metadata"`
}

// EventMetadata says what an Event is about.
type EventMetadata struct {
	RunID  string      `json:"runId"`
	StepID string      `json:"stepId,omitempty"`
	UnitID string      `json:"unitId,omitempty"`
	Status view.Status `json:"status,omitempty"`
}

// EventQuery selects events. Without Run, it selects only those of workflows.
type EventQuery struct {
	Run       RunName
	Ref, Type string
	// Offset is the NextOffset of an earlier list.
	Offset uint64
	Since  time.Time
	// Limit keeps only the newest.
	Limit int
}

func (q EventQuery) admits(e engine.Event) bool {
	kind := eventType(e)
	return kind != "" && kind == cmp.Or(q.Type, kind) && !e.Time.Before(q.Since) &&
		(e.Kind == ir.KindWorkflow || q.Run != "") && (q.Ref == "" || e.Ref == q.Ref || strings.HasSuffix(e.Ref, "//"+q.Ref))
}

// Moments passes on a run's timeline, less its first so many events. With follow it
// goes on until nothing works on the run.
func (a *App) Moments(ctx context.Context, name RunName, after int, follow bool, emit func(view.Moment) error) error {
	return a.withRun(ctx, name, false, func(e *engine.Engine, id string) error { return e.Moments(ctx, id, after, follow, emit) })
}

// Events lists the events of one run, or of all.
func (a *App) Events(ctx context.Context, q EventQuery) (EventList, error) {
	list := EventList{SchemaVersion: 1, NextOffset: q.Offset, Events: []Event{}}
	read := func(e *engine.Engine, run string) (EventList, error) {
		events, cursor, err := e.Events(ctx, run, q.Offset, q.Limit, q.admits)
		for _, e := range events {
			list.Events = append(list.Events, Event{1, e.ID, e.Time, eventType(e), e.Ref, EventMetadata{e.Run, e.StepID, e.UnitID, e.Status}})
		}
		list.TotalCount, list.NextOffset = len(events), cursor
		return list, err
	}
	if q.Run != "" {
		return onRun(ctx, a, q.Run, read)
	}
	err := a.WithStore(ctx, nil, func(e *engine.Engine) error {
		_, err := read(e, "")
		return err
	})
	return list, err
}
