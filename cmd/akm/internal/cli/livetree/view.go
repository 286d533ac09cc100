package livetree

import (
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"akm/engine/view"
)

const (
	frameGap = 100 * time.Millisecond
	// slack rows are kept free below the tree. An Enter that the terminal echoes
	// moves into them, and does not scroll the saved cursor position away.
	slack = 2
	// minWidth and minHeight are the least that a tree is legible in.
	minWidth, minHeight = 30, 8
)

// Fits reports whether a file is a terminal that a tree can be drawn on.
func Fits(file *os.File) bool {
	width, height, err := term.GetSize(int(file.Fd()))
	return err == nil && width >= minWidth && height >= minHeight && os.Getenv("TERM") != "dumb"
}

// View keeps a tree up to date below what a terminal already shows.
type View struct {
	file     *os.File
	colour   bool
	snapshot atomic.Pointer[view.Snapshot]
	closed   chan struct{}
	drawer   sync.WaitGroup

	// drawn has the lines that are on the screen, which then had this size.
	drawn         []string
	width, height int
}

// Open returns a view that draws nothing until Show is called.
func Open(file *os.File) *View {
	v := &View{file: file, colour: os.Getenv("NO_COLOR") == "", closed: make(chan struct{})}
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	v.drawer.Go(func() {
		defer signal.Stop(continued)
		v.animate(continued)
	})
	return v
}

// Show sets what the next frame shows. It is safe for concurrent use, and never blocks.
func (v *View) Show(g view.Snapshot) { v.snapshot.Store(&g) }

// Close leaves the last snapshot on the screen, with the cursor below it.
func (v *View) Close() {
	close(v.closed)
	v.drawer.Wait()
}

func (v *View) animate(continued <-chan os.Signal) {
	frames := time.NewTicker(frameGap)
	defer frames.Stop()
	for last, final := time.Now(), false; !final; last = time.Now() {
		select {
		case <-frames.C:
		case <-v.closed:
			final = true
		}
		// A late frame may follow a Ctrl-Z, and the signal that says so needs a moment.
		if time.Since(last) > 2*frameGap {
			time.Sleep(frameGap / 2)
		}
		select {
		case <-continued:
			v.drawn = nil // The shell has written below the tree since.
		default:
		}
		if g := v.snapshot.Load(); g != nil && (final || v.inForeground()) {
			v.draw(g, final)
		}
	}
}

// inForeground is true of a terminal that is not this process's own, too.
func (v *View) inForeground() bool {
	group, err := unix.IoctlGetInt(int(v.file.Fd()), unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}

func (v *View) draw(g *view.Snapshot, final bool) {
	width, height, err := term.GetSize(int(v.file.Fd()))
	if err != nil {
		return // The terminal has gone, and the run need not.
	}
	// The last column is left free, since terminals disagree on what filling it does.
	f := frame{Snapshot: g, now: time.Now(), width: width - 1, height: height - slack - 1, colour: v.colour, final: final}
	lines := f.lines()
	var b strings.Builder
	if v.drawn != nil {
		if width == v.width && height == v.height {
			b.WriteString(ansi.RestoreCursor)
		}
		b.WriteString(ansi.CursorUp(rowsOf(v.drawn, width)))
	}
	b.WriteString("\r")
	for i, line := range lines {
		if i >= len(v.drawn) || line != v.drawn[i] || width != v.width {
			b.WriteString(line + ansi.EraseLineRight)
		}
		b.WriteString("\n")
	}
	b.WriteString(ansi.EraseScreenBelow)
	if !final {
		b.WriteString(strings.Repeat("\n", slack) + ansi.CursorUp(slack) + ansi.SaveCursor)
	}
	v.drawn, v.width, v.height = lines, width, height
	_, _ = v.file.WriteString(b.String()) // As above.
}

// rowsOf counts the rows that lines take once a narrowed terminal has wrapped them.
func rowsOf(lines []string, width int) (rows int) {
	for _, line := range lines {
		rows += 1 + max(ansi.StringWidth(line)-1, 0)/max(width, 1)
	}
	return rows
}
