package notify

import (
	"fmt"
	"strings"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/terminal"
	"akm/ir"
	"akm/journal"
	"akm/scheduler"
)

// Message is the document that a receiver gets.
type Message struct {
	// ID is the same in each repeat.
	ID string `json:"id"`
	// Event is one of config.NotifyEvents, or "test".
	Event string    `json:"event"`
	Time  time.Time `json:"time"`
	// Text is one line. Slack shows it.
	Text string `json:"text"`
	Ref  string `json:"ref,omitempty"`
	// Run is nil for a firing that could not start.
	Run    *Run     `json:"run"`
	Step   string   `json:"step,omitempty"`
	Cause  string   `json:"cause,omitempty"`
	Detail string   `json:"detail,omitempty"`
	Usage  ir.Usage `json:"usage"`
	// Next is a command that moves the run on, or shows it.
	Next string `json:"next,omitempty"`

	// Content repeats Text for Discord, and Mentions keeps that from calling anyone.
	Content  string `json:"content"`
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

// Run names a run. It has neither params nor outputs, since a receiver may be a public channel.
type Run struct {
	ID      string       `json:"id"`
	Kind    ir.Kind      `json:"kind"`
	Title   string       `json:"workflowTitle"`
	Scope   string       `json:"scopeKey"`
	Trigger view.Trigger `json:"trigger,omitempty"`
	Status  view.Status  `json:"status"`
}

const maxDetail = 2000

func ofAlert(a engine.Alert) Message {
	run := a.Run
	m := Message{
		ID: a.ID, Event: string(a.Kind), Time: a.Time, Ref: run.Ref, Step: a.Step, Cause: a.Cause, Detail: a.Detail, Usage: run.Usage,
		Run: &Run{run.ID, run.Kind, run.Title, run.Scope, run.Trigger, run.Status}, Next: "akm workflow status " + run.ID,
	}
	if len(run.Next) > 0 {
		m.Next = run.Next[0].Commands[0]
	}
	return m.worded(map[engine.AlertKind]string{
		engine.AlertFailed: "failed", engine.AlertBlocked: "is blocked", engine.AlertWaiting: "is waiting",
		engine.AlertInterrupted: "was interrupted", engine.AlertCompleted: "completed",
	}[a.Kind])
}

func ofFailedFiring(id string, f scheduler.Firing) Message {
	m := Message{ID: id + "-firing", Event: string(engine.AlertFailed), Time: f.At, Ref: f.Ref, Cause: "not_started", Detail: f.Error, Next: "akm lint"}
	return m.worded("could not start")
}

func ofUnreadableRun(epoch engine.Epoch, cause error) Message {
	m := Message{
		ID: epoch.Run + "-unreadable", Event: string(engine.AlertFailed), Time: time.Now(), Run: &Run{ID: epoch.Run},
		Cause: "unreadable", Detail: cause.Error(), Next: "akm journal verify",
	}
	return m.worded("cannot read a run")
}

func testMessage() Message {
	m := Message{ID: journal.NewID() + "-test", Event: "test", Time: time.Now()}
	return m.worded("can reach this receiver")
}

// worded bounds the message, and gives it its text. That stays under the 2,000 characters that Discord takes.
func (m Message) worded(predicate string) Message {
	m.Time, m.Detail = m.Time.UTC().Truncate(time.Millisecond), shortened(m.Detail, maxDetail)
	text := "akm "
	if m.Ref != "" {
		text = "akm: " + code(m.Ref, 150) + " "
	}
	if text += predicate; m.Step != "" {
		text += " at step " + code(m.Step, 150)
	}
	if m.Cause != "" && m.Run != nil {
		text += " (" + strings.ReplaceAll(m.Cause, "_", " ") + ")"
	}
	if strings.TrimSpace(m.Detail) != "" {
		text += ": " + code(m.Detail, 300)
	}
	if spent := wording.Spending(m.Usage); spent != "" {
		text += ". Spent " + spent
	}
	if text += "."; m.Next != "" {
		text += " Next: " + code(m.Next, 300)
	}
	m.Text, m.Content = text, text
	return m
}

// code puts text on one line, in a code span that it cannot end. Slack would read
// <…> as a mention or a link even there.
func code(text string, most int) string {
	line := strings.Join(strings.Fields(terminal.Clean(text)), " ")
	return "`" + strings.NewReplacer("`", "'", "<", "‹", ">", "›").Replace(shortened(line, most)) + "`"
}

// shortened keeps both ends, since a program's last words are often its cause.
func shortened(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return fmt.Sprintf("%s…%s", string(runes[:most/2]), string(runes[len(runes)-most/2+1:]))
}
