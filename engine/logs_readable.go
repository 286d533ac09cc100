package engine

import (
	"maps"
	"slices"

	"akm/engine/internal/machine"
	"akm/lowering"
)

// transcripts turns the stdout of agents into text, by attempt.
type transcripts map[int]*narration

type narration struct {
	*lowering.Transcript
	last Output
}

// add visits out, or if it is to be readable the text of the events that it completes.
func (all transcripts) add(s *machine.State, out Output, readable bool, visit func(Output) error) error {
	engine := s.Attempts[out.Attempt-1].Spec().Request.Engine
	if !readable || engine == nil || out.Stream != "stdout" {
		return visit(out)
	}
	t := all[out.Attempt]
	if t == nil {
		t = &narration{Transcript: lowering.NewTranscript(engine.Platform)}
		all[out.Attempt] = t
	}
	if t.Transcript != nil {
		out.Data = t.Add(out.Data)
		t.last, t.last.Data = out, nil
	}
	return visitUnlessEmpty(out, visit)
}

// close visits the lines that were never finished.
func (all transcripts) close(visit func(Output) error) error {
	for _, attempt := range slices.Sorted(maps.Keys(all)) {
		if t := all[attempt]; t.Transcript != nil {
			t.last.Data = t.Close()
			if err := visitUnlessEmpty(t.last, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func visitUnlessEmpty(out Output, visit func(Output) error) error {
	if len(out.Data) == 0 {
		return nil
	}
	return visit(out)
}
