package livetree

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"akm/cmd/akm/internal/wording"
	"akm/internal/terminal"
	"akm/ir"
)

// The terminal's own palette is used, so that its theme decides what is legible.
var (
	bold   = ansi.Style{}.Bold()
	faint  = ansi.Style{}.Faint()
	red    = ansi.Style{}.ForegroundColor(ansi.Red)
	green  = ansi.Style{}.ForegroundColor(ansi.Green)
	yellow = ansi.Style{}.ForegroundColor(ansi.Yellow)
	cyan   = ansi.Style{}.ForegroundColor(ansi.Cyan)
)

func (f frame) paint(style ansi.Style, text string) string {
	if !f.colour || text == "" {
		return text
	}
	return style.Styled(text)
}

// plain makes one line of users' text, with nothing in it that acts on a
// terminal or turns the writing round.
func plain(text string) string {
	text = strings.Join(strings.Fields(terminal.Clean(text)), " ")
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)
}

func cut(text string, width int) string { return ansi.Truncate(text, max(width, 0), "…") }

// column cuts or pads text to a width.
func column(text string, width int) string {
	text = cut(text, width)
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// join puts a separator between the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// clock gives a duration in at most clockWidth columns, up to 99 days.
func clock(d time.Duration) string {
	switch s := int(max(d, 0).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 24*3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", s/(24*3600), s/3600%24)
	}
}

const clockWidth = 6

// deadline gives a time to come, both as a countdown and by the wall clock.
func (f frame) deadline(at time.Time) string {
	layout, left := time.TimeOnly, at.Sub(f.now)
	if left > 12*time.Hour {
		layout = "Jan 2 15:04"
	}
	return fmt.Sprintf("in %s, at %s", clock(left+time.Second-1), at.Local().Format(layout))
}

// spending is wording.Spending for a narrow column.
func spending(usage ir.Usage) string {
	var tokens string
	switch n := usage.Tokens(); {
	case n == nil:
	case *n < 1000:
		tokens = wording.Count(int(*n), "token")
	case *n < 999_950:
		tokens = fmt.Sprintf("%.1fk tokens", float64(*n)/1e3)
	default:
		tokens = fmt.Sprintf("%.1fM tokens", float64(*n)/1e6)
	}
	return join(" ", tokens, wording.Cost(usage))
}
