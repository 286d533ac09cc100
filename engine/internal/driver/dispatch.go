package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"akm/engine/internal/files"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/crashpoint"
	"akm/internal/secret"
	"akm/ir"
)

// queue names the queue that serves an attempt.
func (d *driver) queue(a *machine.Attempt) string {
	return cmp.Or(d.state.Queue(a), d.Worker.Queue())
}

// unclaimed returns the attempts that this record schedules and nobody has yet.
func (d *driver) unclaimed() (attempts []*machine.Attempt) {
	for _, e := range d.events {
		if e.UnitScheduled == nil {
			continue
		}
		if a := d.state.Open(e.UnitScheduled.Attempt); a != nil && a.Worker == nil {
			attempts = append(attempts, a)
		}
	}
	return attempts
}

// handOver claims new attempts for a worker that has just reported and wants
// more, in the same record as its result.
func (d *driver) handOver() error {
	for _, a := range d.unclaimed() {
		queue := d.queue(a)
		if i := slices.IndexFunc(d.replies, func(r *reply) bool { return r.wants == queue }); i >= 0 {
			if err := d.grant(d.replies[i], a, d.replies[i].worker); err != nil {
				return err
			}
		}
	}
	return nil
}

// warmUp starts the driver's own worker if it is about to be needed, so that it
// comes up during the first syncs and the search for leftovers.
func (d *driver) warmUp() (err error) {
	if slices.ContainsFunc(d.state.OpenAttempts(), func(a *machine.Attempt) bool {
		return !a.Stopped && d.state.Queue(a) == "" && (a.Worker == nil || !history.Alive(d.journal, *a.Worker))
	}) {
		d.workerExited, err = d.Worker.Ensure()
	}
	return err
}

// offer puts those of the attempts that are unclaimed in their queues.
func (d *driver) offer(ctx context.Context, attempts []*machine.Attempt) error {
	for _, a := range attempts {
		if a.Worker != nil {
			continue
		}
		u := a.Unit
		scheduled := machine.UnitScheduled{Attempt: a.Number, Step: u.Step.Path, Index: u.Index, Unit: u.ID}
		body, err := wire.Encode(ctx, d.journal, d.run.ID, wire.Offer{Run: d.run.ID, UnitScheduled: scheduled})
		if err != nil {
			return err
		}
		if queue := d.state.Queue(a); queue != "" {
			err = d.journal.Enqueue(ctx, queue, fmt.Sprintf("%s-%d", d.run.ID, a.Number), body)
		} else if d.workerExited, err = d.Worker.Ensure(); err == nil {
			d.Worker.Offer(body)
		}
		if err != nil {
			return err
		}
		crashpoint.At("driver.offered")
	}
	return nil
}

func (d *driver) assignments(attempts []*machine.Attempt) (all []wire.Assignment, err error) {
	all = make([]wire.Assignment, len(attempts))
	for i, a := range attempts {
		u := a.Unit
		work := wire.Assignment{Attempt: a.Number, Token: d.state.Token(a), Unit: a.UnitID(), Key: d.run.ID + ":" + u.ID}
		if before := attempts[max(i-1, 0)].Unit; i == 0 || before.Step != u.Step || before.Spec() != u.Spec() {
			work.Terms = d.terms(u)
			work.Job, work.Overlay = d.state.JobContext(a), u.Step.Start.Overlay
		}
		for _, earlier := range u.Attempts {
			// The driver's own worker can find no process that the driver could not.
			swept := d.swept[earlier.Number] && d.state.Queue(a) == ""
			if earlier != a && earlier.Worker != nil && earlier.Ended == nil && !earlier.Unstarted && !swept && !d.state.Copied(earlier) {
				work.Supersedes = append(work.Supersedes, d.state.Token(earlier))
			}
		}
		if work.Item, err = u.Item(d.blobs); err != nil {
			return nil, err
		}
		work.Index, work.Correction, work.Misfit = u.ItemIndex(), u.Correction(), u.Misfit()
		work.Files = files.For(d.state, a)
		addConversations(&work, a)
		all[i] = work
	}
	return all, nil
}

func addConversations(work *wire.Assignment, a *machine.Attempt) {
	spec := a.Spec()
	if work.Session = a.Session(); spec.Session != a.Unit.Step.Spec.ID {
		work.SessionStep = spec.Session
	}
	switch work.Interruption, work.Repeats = a.Interruption(), a.Repeats(); {
	case a.Follows == nil:
	case spec.IsAgent():
		work.Follows = &machine.Thread{Conversation: a.Follows.Conversation}
	default:
		work.Follows = a.Follows.Thread()
	}
}

func (d *driver) terms(u *machine.Unit) *wire.Terms {
	st := u.Step
	terms := &wire.Terms{Kind: d.state.Plan.Kind, Step: st.Path, Loop: st.Loop, Request: u.Spec().Request, Credentials: d.credentials, Params: d.state.ParamsOf(st)}
	if u.IsJudge() {
		terms.Artifact, terms.Itemized = st.Gate.Artifact, st.Itemized()
	}
	if u.Index != machine.JudgeIndex {
		terms.Inputs, terms.TaskInputs, terms.Feedback = st.Start.Inputs, st.Start.TaskInputs, st.Feedback()
	}
	return terms
}

// credentials lists, once each, the places where the plan's units find secrets,
// so that a step which prints another step's secret has it scrubbed too.
func credentials(plan *ir.Plan) (all []ir.Credential) {
	type identity struct{ kind, name, literal string }
	seen := map[identity]bool{}
	first := func(id identity) bool {
		known := seen[id]
		seen[id] = true
		return !known
	}
	for u := range plan.Units() {
		r := &u.Request
		if r.Engine != nil && r.Engine.Credential != nil && first(identity{"engine", r.Engine.Name, ""}) {
			all = append(all, *r.Engine.Credential)
		}
		for i, asset := range r.EnvAssets {
			if first(identity{"asset", asset.Path, ""}) {
				all = append(all, ir.Credential{Asset: &r.EnvAssets[i]})
			}
		}
		for _, name := range r.Redact {
			if first(identity{"redact", name, r.Env[name]}) {
				all = append(all, ir.Credential{Env: []string{name}, Literal: r.Env[name], Declared: true})
			}
		}
		for name, value := range r.Env {
			if first(identity{"literal", name, value}) && secret.LooksSecret(name, value) {
				all = append(all, ir.Credential{Env: []string{name}, Literal: value})
			}
		}
	}
	return all
}

// startFilesJobs begins those of the run's jobs that this driver has not. The
// record that asks for them is durable.
func (d *driver) startFilesJobs(ctx context.Context) {
	for _, of := range d.state.FilesJobs() {
		if of.Number <= d.lastFilesJob {
			continue
		}
		job := files.NewJob(d.state, of)
		d.lastFilesJob = of.Number
		d.tasks.Go(func() {
			result := job.Do(ctx, d.Checkouts)
			if ctx.Err() == nil {
				job.Tidy(ctx, d.Checkouts, result)
			}
			// A job that the end of this driver cut short is the next one's.
			if ctx.Err() == nil {
				d.post(ctx, func() error { return d.apply(machine.Event{FilesSettled: result}) })
			}
		})
	}
}
