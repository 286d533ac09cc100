package app

import (
	"context"
	"io"
	"slices"
	"strconv"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/jsondoc"
	"akm/ir"
)

// Rest is what a result has left in the journal, since it may be too large to hold.
// It is empty unless the caller asked for Streamed.
type Rest struct {
	report *view.Report
	defers bool
	parts  []part
}

// part is a value that stands at a path of the result's JSON, in place of what is there.
type part struct {
	path  []string
	write func(context.Context, *view.Report, io.Writer) error
}

func restOf(report *view.Report, outputs Outputs) Rest {
	inJournal := report.Stored != nil || !report.Foreign
	return Rest{report: report, defers: outputs&Streamed != 0 && inJournal}
}

// Unread returns the rest, from any result that embeds it.
func (r Rest) Unread() Rest { return r }

// output returns the JSON for a path of the result: the value, or null if that is left for later.
func (r *Rest) output(ctx context.Context, o view.Output, path ...string) (ir.JSON, error) {
	if !r.defers || !o.IsLarge() {
		return o.Load(ctx, r.report)
	}
	r.parts = append(r.parts, part{path, o.Write})
	return ir.JSON("null"), nil
}

// addEvidence gives their outputs to the steps of a list, which stands at a path.
func (r *Rest) addEvidence(ctx context.Context, steps []view.Step, path ...string) error {
	for i, step := range steps {
		if artifact := r.report.Artifact(step.ID); !artifact.IsZero() {
			output, err := r.output(ctx, artifact, slices.Concat(path, []string{strconv.Itoa(i), "evidence", "output"})...)
			if err != nil {
				return err
			}
			steps[i].Evidence = &view.Evidence{Output: output}
		}
	}
	return nil
}

// completeAttempts reads those that are Unread, or leaves them for later.
func (r *Rest) completeAttempts(ctx context.Context, attempts []view.Attempt) (err error) {
	for i, attempt := range attempts {
		if !r.defers {
			if attempts[i], err = r.report.Read(ctx, attempt); err != nil {
				return err
			}
		} else if attempt.Unread {
			r.parts = append(r.parts, part{[]string{"attempts", strconv.Itoa(i)}, func(ctx context.Context, report *view.Report, w io.Writer) error {
				whole, err := report.Read(ctx, attempt)
				if err != nil {
					return err
				}
				data, err := ir.Encode(whole)
				if err == nil {
					_, err = w.Write(data)
				}
				return err
			}})
		}
	}
	return nil
}

// ReadRest calls use with a report that the rest can be read from. It opens the
// journal only if there is a rest.
func (a *App) ReadRest(ctx context.Context, r Rest, use func(*view.Report) error) error {
	if len(r.parts) == 0 {
		return use(r.report)
	}
	return a.WithStore(ctx, engine.NotFound(r.report.State.ID), func(e *engine.Engine) error { return use(e.Reattach(r.report)) })
}

// Writers returns, for each node of the result's Document that stands for a part of
// the rest, a function that writes its JSON. The report is the one from ReadRest.
func (r Rest) Writers(ctx context.Context, report *view.Report, root *jsondoc.Node) map[*jsondoc.Node]func(io.Writer) error {
	writers := map[*jsondoc.Node]func(io.Writer) error{}
	for _, p := range r.parts {
		node := root
		for _, key := range p.path {
			if i, err := strconv.Atoi(key); err == nil {
				node = node.Children[i]
			} else {
				node = node.Get(key)
			}
		}
		writers[node] = func(w io.Writer) error { return p.write(ctx, report, w) }
	}
	return writers
}
