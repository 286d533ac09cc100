package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver"
)

func (a *akm) taskListCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "list [query]",
		Short: "List the tasks of the enabled bundles",
		Long: `List the tasks of the enabled bundles, broken ones too. A query keeps those whose
ref, name, description or tags hold each of its words.`,
		Example: `  akm task list
  akm task list backup --limit 5`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("limit") && limit < 1 {
				return usageError(cmd, diag.InvalidFlagValue, "--limit must be 1 or more.")
			}
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			words := strings.Fields(strings.ToLower(strings.Join(args, " ")))
			result := taskListing{Hits: []taskHit{}, queried: len(words) > 0}
			enabled := map[string]bool{}
			for _, ref := range cfg.Scheduler.Enabled {
				enabled[ref] = true
			}
			for _, bundle := range resolver.New(cfg).Library().Bundles {
				tasks, faults := bundle.List(assets.Tasks)
				for _, fault := range faults {
					a.warnf("%s", fault.Headline())
				}
				for _, asset := range tasks {
					if limit > 0 && len(result.Hits) == limit {
						break
					}
					if hit := describeTask(asset, enabled[asset.Ref()]); hit.matches(words) {
						result.Hits = append(result.Hits, hit)
					}
				}
			}
			return a.print(result)
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 0, "show at most `n` tasks")
	return cmd
}

type taskHit struct {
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

func describeTask(asset assets.Asset, enabled bool) taskHit {
	hit := taskHit{Type: "task", Name: strings.TrimPrefix(asset.ID, "tasks/"), Ref: asset.Ref(), Path: asset.Path(), Enabled: enabled}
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

func (h taskHit) matches(words []string) bool {
	text := strings.ToLower(strings.Join(append([]string{h.Ref, h.Title, h.Description, h.WhenToUse}, h.Tags...), "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

type taskListing struct {
	Hits    []taskHit `json:"hits"`
	queried bool
}

func (taskListing) listKey() string { return "hits" }

func (l taskListing) writeText(w io.Writer) {
	switch {
	case len(l.Hits) == 0 && l.queried:
		fmt.Fprintln(w, "No task matches.")
		return
	case len(l.Hits) == 0:
		fmt.Fprintln(w, "No tasks. Write one as tasks/<id>.yml in a bundle, or use `akm task add`.")
		return
	}
	rows := [][]string{{"TASK", "RUNS", "SCHEDULE", "DESCRIPTION"}}
	for _, h := range l.Hits {
		if h.Error != "" {
			rows = append(rows, []string{h.Ref, "(does not load)", "", "see `akm task explain " + h.Ref + "`"})
			continue
		}
		schedule := strings.Join(h.Schedule, "; ")
		if schedule != "" && !h.Enabled {
			schedule += " (not enabled)"
		}
		rows = append(rows, []string{h.Ref, h.Target.String(), schedule, fmt.Sprintf("%.80s", h.Description)})
	}
	writeTable(w, rows)
}
