package app

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"akm/engine"
)

// Logs passes a run's output to emit as it is read, and returns the run's id.
func (a *App) Logs(ctx context.Context, name RunName, query engine.LogQuery, emit func(LogEntry) error) (string, error) {
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (string, error) {
		lines := lineJoiner{open: map[logStream]*LogEntry{}, emit: emit}
		if err := e.Logs(ctx, id, query, lines.add); err != nil {
			return id, err
		}
		return id, lines.flush()
	})
}

// LogEntry is whole lines of one stream of one attempt.
type LogEntry struct {
	StepID  string    `json:"stepId"`
	UnitID  string    `json:"unitId"`
	Attempt int       `json:"attempt"`
	Stream  string    `json:"stream"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`

	pending []byte
}

// Lines yields each line, without its newline, after the step's id and the attempt's number.
func (e LogEntry) Lines(yield func(string) bool) {
	for line := range strings.Lines(e.Text) {
		if !yield(fmt.Sprintf("%s #%d | %s", e.StepID, e.Attempt, strings.TrimSuffix(line, "\n"))) {
			return
		}
	}
}

type logStream struct {
	attempt int
	name    string
}

// lineJoiner holds back the unfinished last line of each stream, so that
// attempts which run at once do not cut into each other's lines.
type lineJoiner struct {
	open map[logStream]*LogEntry
	emit func(LogEntry) error
}

func (j *lineJoiner) add(output engine.Output) error {
	key := logStream{output.Attempt, output.Stream}
	entry := j.open[key]
	if len(output.Data) == 0 {
		return nil
	} else if entry == nil {
		entry = &LogEntry{StepID: output.StepID, UnitID: output.UnitID, Attempt: output.Attempt, Stream: output.Stream, Time: output.Time}
		j.open[key] = entry
	}
	end := bytes.LastIndexByte(output.Data, '\n') + 1
	if end == 0 {
		entry.pending = append(entry.pending, output.Data...)
		return nil
	}
	whole := *entry
	whole.Text = string(entry.pending) + string(output.Data[:end])
	if entry.pending, entry.Time = slices.Clone(output.Data[end:]), output.Time; len(entry.pending) == 0 {
		delete(j.open, key)
	}
	return j.emit(whole)
}

// flush emits the lines that were never finished.
func (j *lineJoiner) flush() error {
	for _, key := range slices.SortedFunc(maps.Keys(j.open), func(a, b logStream) int {
		return cmp.Or(a.attempt-b.attempt, cmp.Compare(a.name, b.name))
	}) {
		entry := *j.open[key]
		entry.Text = string(entry.pending)
		if err := j.emit(entry); err != nil {
			return err
		}
	}
	return nil
}
