package machine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
)

// Purpose is why the machine asks its driver to work on a checkout.
type Purpose string

// The purposes.
const (
	// Prepare comes before a step's units. It brings in the changes of those that a
	// fork reuses, and gives the checkpoint that isolated ones start from.
	Prepare Purpose = "prepare"
	// Merge brings an isolated step's work back.
	Merge Purpose = "merge"
	// Commit ends a run that has a workspace.
	Commit Purpose = "commit"
)

// FilesJob is work on a checkout that a driver owes the run. Doing it twice has
// the effect of doing it once, so a new driver simply begins it again.
type FilesJob struct {
	// Number counts from 1 over the run.
	Number int
	For    Purpose
	// Step is nil for Commit.
	Step *Step
	Into *Checkout
	// Sources are merged in this order.
	Sources []Source
	// Result is nil until it is done.
	Result *FilesSettled
}

// Source is a change to merge. If Checkout is set, the change ends at its files as they stand.
type Source struct {
	Change
	Checkout *Checkout
	// Index is the unit's that made it, and Unit that unit's key.
	Index int
	Unit  string
}

// FilesJobs returns those that are not done. The caller must not change the list.
func (s *State) FilesJobs() []*FilesJob { return s.filesJobs }

// prepare asks for the job that must come before the step's units, and reports whether there is one.
func (d *decider) prepare(st *Step) bool {
	if st.prepared || st.Gate != nil {
		return false
	}
	needsBase := d.Workspace != nil && st.Spec.Isolated() && len(st.checkouts) == 0
	if !needsBase && len(d.reusedChanges(st)) == 0 {
		return false
	}
	request := &FilesRequested{Step: st.Path, For: Prepare}
	if reusable := d.ReusableBy(st); reusable != nil && len(reusable.Changes) > 0 {
		reused, err := d.ReusedUnits(st, d.blobs)
		d.note(err)
		for i, change := range d.reusedChanges(st) {
			if change.Unit == "" || reused[change.Unit] {
				request.Take = append(request.Take, i)
			}
		}
	}
	d.emit(request)
	return true
}

// reusedChanges returns what the step changed in the fork's parent, if that has to be brought into a checkout.
func (s *State) reusedChanges(st *Step) []ReusableChange {
	if reusable := s.ReusableBy(st); reusable != nil && !st.Frame.checkout.InPlace {
		return reusable.Changes
	}
	return nil
}

// merge asks for an isolated step's work to be merged back, and reports whether there is any.
// Of a vote, only the first unit with the winning result is taken.
func (d *decider) merge(st *Step, artifact Value) bool {
	if d.Workspace == nil || !st.Spec.Isolated() || st.merged {
		return false
	}
	request := &FilesRequested{Step: st.Path, For: Merge}
	vote := st.Spec.Kind() == ir.MapStep && st.Spec.Map.Vote
	for _, index := range slices.Sorted(maps.Keys(st.checkouts)) {
		u := st.Units[len(st.Units)-1]
		if st.Spec.Kind() == ir.MapStep {
			u = st.Units[index]
		}
		if u.Status == Completed && (!vote || request.Take == nil && u.Output().Equal(artifact)) {
			request.Take = append(request.Take, index)
		}
	}
	if vote && slices.ContainsFunc(st.Units, func(u *Unit) bool { return st.checkouts[u.Index] == nil && u.Output().Equal(artifact) }) {
		request.Take = nil // A fork has brought the winner's work in already.
	}
	if request.Take != nil {
		d.emit(request)
	}
	return request.Take != nil
}

// filesFault returns how a step ends whose last job went wrong.
func (st *Step) filesFault() StepFinished {
	job := st.faultyJob
	if job.Result.Failure != "" {
		return StepFinished{Status: Failed, Reason: ir.ReasonCheckout, Detail: job.Result.Failure}
	}
	result := StepFinished{Status: Blocked, Reason: ReasonConflict, Restart: true}
	var parts []string
	for _, i := range slices.Sorted(maps.Keys(job.Result.Conflicts)) {
		index := job.Sources[i].Index
		parts = append(parts, joined(st.kind.label(index), strings.Join(job.Result.Conflicts[i], ", ")))
		if st.Itemized() {
			result.Redo = append(result.Redo, index)
		}
	}
	result.Detail = "its changes conflict with others, and a resume does that work again on the merged files: " + strings.Join(parts, "; ")
	return result
}

// FilesRequested asks the driver for a FilesJob.
type FilesRequested struct {
	Step string  `json:"step,omitempty"`
	For  Purpose `json:"for"`
	// Take lists the sources: for Prepare by their places among the reusable changes,
	// and for Merge by their units' indexes.
	Take []int `json:"take,omitempty"`
}

func (e *FilesRequested) apply(s *State) error {
	s.filesJobCount++
	job := &FilesJob{Number: s.filesJobCount, For: e.For, Into: s.Root()}
	if s.filesJobs = append(s.filesJobs, job); e.For == Commit {
		s.Committed = job
		return nil
	}
	return s.onStep(e.Step, func(st *Step) bool {
		job.Step, job.Into = st, st.Frame.checkout
		for _, i := range e.Take {
			if changes := s.reusedChanges(st); e.For == Prepare && i >= 0 && i < len(changes) {
				job.Sources = append(job.Sources, Source{Change: changes[i].Change, Unit: changes[i].Unit})
			} else if c := st.checkouts[i]; e.For == Merge && c != nil {
				job.Sources = append(job.Sources, Source{Change{c.Origin, c.Latest}, c, i, st.Units[min(i, len(st.Units)-1)].Key()})
			}
		}
		if len(job.Sources) > 0 {
			job.Into.last = nil
			for _, a := range job.Into.open {
				a.beside = append(a.beside, st)
			}
		}
		st.filesJob = job
		return st.underway() && len(job.Sources) == len(e.Take)
	})
}

func (e *FilesRequested) describe(s *State) Description {
	text := map[Purpose]string{Prepare: "prepares its files", Merge: "merges its files", Commit: "commits the workspace"}[e.For]
	return Description{Step: s.byPath[e.Step], Text: text}
}

// FilesSettled is how a FilesJob went.
type FilesSettled struct {
	Job int `json:"job"`
	// Failure says why it could not be done.
	Failure string `json:"failure,omitempty"`
	Repo    string `json:"repo,omitempty"`
	// Checkpoint has the files afterwards. TakenAt is as in AttemptFiles.
	Checkpoint string `json:"checkpoint,omitempty"`
	TakenAt    int64  `json:"takenAt,omitempty"`
	// Tips has the checkpoint at which each source ended.
	Tips []string `json:"tips,omitempty"`
	// Conflicts names the files of each source that was left out, by its place.
	Conflicts map[int][]string `json:"conflicts,omitempty"`
	// Commit is the branch's, and Size that of the run's whole change.
	Commit  string      `json:"commit,omitempty"`
	Size    Size        `json:"size,omitzero"`
	Notices []ir.Notice `json:"notices,omitempty"`
}

// Size counts the files and the lines of a change.
type Size struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
}

func (e *FilesSettled) apply(s *State) error {
	i := slices.IndexFunc(s.filesJobs, func(job *FilesJob) bool { return job.Number == e.Job })
	if i < 0 || e.Failure == "" && len(e.Tips) != len(s.filesJobs[i].Sources) {
		return fmt.Errorf("the event does not fit the state of job %d", e.Job)
	}
	job, into := s.filesJobs[i], s.filesJobs[i].Into
	job.Result, s.filesJobs, s.FilesNotices = e, slices.Delete(s.filesJobs, i, i+1), append(s.FilesNotices, e.Notices...)
	if e.Failure == "" {
		into.Repo, into.Used = e.Repo, true
		into.saw(e.Checkpoint, e.TakenAt)
	}
	st := job.Step
	if st == nil {
		return nil
	}
	switch st.filesJob = nil; {
	case e.Failure != "", job.For == Merge && len(e.Conflicts) > 0:
		st.faultyJob = job
	case job.For == Merge:
		st.merged = true
	case len(e.Conflicts) > 0:
		// What it did in the parent does not fit these files, so it runs again.
		st.prepared, st.base, st.afterRerun = true, e.Checkpoint, true
	default:
		st.prepared, st.base = true, e.Checkpoint
	}
	for i, source := range job.Sources {
		if e.Failure != "" {
			break
		}
		merged := e.Conflicts[i] == nil && (job.For == Merge || len(e.Conflicts) == 0)
		if merged && source.From != e.Tips[i] {
			into.Edits = append(into.Edits, &Edit{Change: Change{source.From, e.Tips[i]}, Step: st, Unit: source.Unit})
		}
		if c := source.Checkout; c != nil {
			c.Latest, c.Merged = e.Tips[i], merged
			delete(st.checkouts, source.Index)
		}
	}
	s.file(st)
	return nil
}

func (e *FilesSettled) describe(*State) Description {
	d := Description{Text: "the files are settled", Aside: oneLine(e.Failure)}
	for _, notice := range e.Notices {
		d.Text, d.News = notice.Message, true
	}
	return d
}
