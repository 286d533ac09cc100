package app

import (
	"slices"
	"strings"
	"time"

	"akm/assets"
	"akm/resolver"
	"akm/scheduler"
)

// TaskList is the tasks that match a query.
type TaskList struct {
	Hits    []TaskSummary `json:"hits"`
	Queried bool          `json:"-"`
}

// TaskSummary describes a task, or has the Error that keeps it from loading.
type TaskSummary struct {
	Type        string         `json:"type"`
	Name        string         `json:"name"`
	Ref         string         `json:"ref"`
	Path        string         `json:"path"`
	Title       string         `json:"title,omitempty"`
	Description string         `json:"description,omitempty"`
	WhenToUse   string         `json:"whenToUse,omitempty"`
	Tags        []string       `json:"tags,omitempty"`
	Target      *writtenTarget `json:"target,omitempty"`
	Schedule    []string       `json:"schedule,omitempty"`
	Enabled     bool           `json:"enabled"`
	Error       string         `json:"error,omitempty"`
}

// ListTasks lists the tasks of the enabled bundles whose ref, name, description or
// tags hold each word of the query. A limit of 0 lists all.
func (a *App) ListTasks(query string, limit int) (r TaskList, err error) {
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	r = TaskList{Hits: []TaskSummary{}, Queried: strings.TrimSpace(query) != ""}
	enabled := map[string]bool{}
	for _, ref := range cfg.Scheduler.Enabled {
		enabled[ref] = true
	}
	for _, bundle := range resolver.New(cfg).Library().Bundles {
		tasks, faults := bundle.List(assets.Tasks)
		for _, fault := range faults {
			a.Warn(fault.Headline())
		}
		for _, asset := range tasks {
			if limit > 0 && len(r.Hits) == limit {
				break
			}
			hit := describeTask(asset, enabled[asset.Ref()])
			if holdsWords(query, hit.Ref, hit.Title, hit.Description, hit.WhenToUse, strings.Join(hit.Tags, " ")) {
				r.Hits = append(r.Hits, hit)
			}
		}
	}
	return r, nil
}

func describeTask(asset assets.Asset, enabled bool) TaskSummary {
	hit := TaskSummary{Type: "task", Name: strings.TrimPrefix(asset.ID, "tasks/"), Ref: asset.Ref(), Path: asset.Path(), Enabled: enabled}
	t, err := resolver.ReadTask(asset)
	if err != nil {
		hit.Error = err.Error()
		return hit
	}
	hit.Title, hit.Description, hit.WhenToUse, hit.Tags, hit.Target = t.Name, t.Description, t.WhenToUse, t.Tags, new(describeTarget(t.Target))
	for _, s := range t.Schedules {
		hit.Schedule = append(hit.Schedule, s.Cron)
	}
	return hit
}

// NextTimes is when a schedule is next due.
type NextTimes struct {
	Ref     string      `json:"ref"`
	Enabled bool        `json:"enabled"`
	Times   []time.Time `json:"times"`
}

// NextDue returns the first count times after a moment at which a task or a workflow is due.
// Each is given once, in the zone of its schedule.
func (a *App) NextDue(name, bundle string, after time.Time, count int) (r NextTimes, err error) {
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	asset, err := a.locateScheduled(resolver.New(cfg), name, bundle)
	if err != nil {
		return r, err
	}
	entries, err := resolver.Bindings(asset)
	if err != nil {
		return r, err
	}
	r = NextTimes{Ref: asset.Ref(), Enabled: slices.Contains(cfg.Scheduler.Enabled, asset.Ref()), Times: []time.Time{}}
	var all scheduler.Binding
	for _, entry := range entries {
		all.Crons = append(all.Crons, entry.Cron)
	}
	for len(r.Times) < count {
		// RFC 3339 has four digits for the year.
		if after, err = all.Next(after.Local()); after.IsZero() || after.Year() > 9999 {
			break
		}
		r.Times = append(r.Times, after)
	}
	return r, err
}
