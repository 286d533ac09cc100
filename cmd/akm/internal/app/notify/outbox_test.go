package notify

import (
	"testing"
	"time"

	"akm/resolver/config"
)

func TestAnotherMachineTakesUpOnlyAnOldRowOfTheSameReceivers(t *testing.T) {
	now := time.Now()
	own, old := stamp{"here", "slack", now}, now.Add(-11*time.Minute)
	for row, want := range map[stamp]bool{
		{"here", "what the config had before", now}: true,
		{"there", "slack", now.Add(-time.Minute)}:   false,
		{"there", "slack", old}:                     true,
		{"there", "mail", old}:                      false,
	} {
		if own.covers(row) != want {
			t.Errorf("covering %+v is not %v", row, want)
		}
	}
}

func TestALetterIsKeptWhileAReceiverOfTodayLacksIt(t *testing.T) {
	misspelt := receiver{Receiver: config.Receiver{On: []string{"failed"}, Command: []string{"mial"}}}
	corrected := receiver{Receiver: config.Receiver{On: []string{"failed"}, Command: []string{"mail"}}}
	o := &Outbox{receivers: []receiver{corrected}}
	aged := func(event string, days int, takenBy ...string) letter {
		return letter{Message: Message{Event: event, Time: time.Now().AddDate(0, 0, -days)}, takenBy: takenBy}
	}
	for name, c := range map[string]struct {
		letter
		finished bool
	}{
		"six days old":     {aged("failed", 6), false},
		"taken by another": {aged("failed", 0, misspelt.key()), false},
		"taken":            {aged("failed", 0, corrected.key()), true},
		"unwanted":         {aged("completed", 0), true},
		"eight days old":   {aged("failed", 8), true},
	} {
		if o.finished(c.letter) != c.finished {
			t.Errorf("a letter that is %s is finished: %v", name, !c.finished)
		}
	}
}
