package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"text/tabwriter"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/cli/render"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/internal/terminal"
)

// readable is a result with a text form of its own. Any other is shown as
// dotted.path=value lines. What it writes is cleaned on its way to a terminal.
type readable struct {
	value any
	write func(io.Writer)
	// list is the JSON key of a listing's array.
	list string
}

func withText[T any](value T, write func(io.Writer, T)) readable {
	return listing("", value, write)
}

// withLine is withText for a result whose text form is one formatted line.
func withLine(value any, format string, args ...any) readable {
	return readable{value: value, write: func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) }}
}

// listing is withText for a result that is mainly one array, under a JSON key. The
// array is repeated under "results", and jsonl gives each item a line.
func listing[T any](key string, value T, write func(io.Writer, T)) readable {
	return readable{value, func(w io.Writer) { write(w, value) }, key}
}

// exitStatus ends a command that has already printed its result.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// print writes the result of a command that succeeded.
func (a *akm) print(result any) error { return a.printAndExit(result, 0) }

// printAndExit writes a result, and returns the error that makes akm exit with
// status. A result with no "ok" of its own gets one, true if status is 0.
func (a *akm) printAndExit(result any, status int) error {
	err := a.printWith(result, new(status == 0))
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

// finish returns err, or else writes the result. The exit status is 1 if it reports a failure.
func (a *akm) finish(result any, failed bool, err error) error {
	if err != nil {
		return err
	} else if failed {
		return a.printAndExit(result, 1)
	}
	return a.print(result)
}

// printBare writes a value with nothing added to it.
func (a *akm) printBare(value any) error { return a.printWith(value, nil) }

func (a *akm) printWith(result any, ok *bool) error {
	format := a.format() // This may add to the config's warnings, which emitFrom gives.
	return a.emitFrom(func(w io.Writer) error { return a.render(w, format, result, ok) })
}

func (a *akm) render(w io.Writer, format string, result any, ok *bool) error {
	r, hasText := result.(readable)
	if hasText && format == "text" {
		r.write(w)
		return nil
	} else if hasText {
		result = r.value
	}
	root, err := app.Document(result, ok)
	if err != nil {
		return err
	}
	doc := render.Document{Title: a.title, Root: root, List: r.list}
	if doc.List != "" {
		list := jsondoc.Node{Kind: jsondoc.Array}
		if items := doc.Root.Get(doc.List); items != nil {
			list.Children = items.Children
		}
		doc.Root.Put(doc.List, new(list))
		if format == "json" || format == "yaml" {
			doc.Root.Put("results", new(list))
		}
	}
	var rest app.Rest
	if partial, is := result.(interface{ Unread() app.Rest }); is {
		rest = partial.Unread()
	}
	// A run that was interrupted still has its result written.
	ctx := context.Background()
	return a.app().ReadRest(ctx, rest, func(report *view.Report) error {
		doc.Later = rest.Writers(ctx, report, root)
		return doc.Write(w, format)
	})
}

// emit writes finished output.
func (a *akm) emit(data []byte) error {
	return a.emitFrom(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// emitFrom passes output on to stdout, or to the file that --output names.
func (a *akm) emitFrom(write func(io.Writer) error) error {
	a.flushConfigWarnings()
	buffered := func(to io.Writer) error {
		w := bufio.NewWriterSize(to, 64<<10)
		if err := write(w); err != nil {
			return err
		}
		return w.Flush()
	}
	if a.flags.output == "" {
		return buffered(a.stdout)
	}
	err := writeWhole(a.flags.output, buffered)
	if _, is := errors.AsType[*os.PathError](err); is && diag.CodeOf(err) == "" {
		return diag.Errorf(diag.InvalidFlagValue, "--output: %w", err)
	}
	return err
}

// writeWhole leaves a file as it is until write has given all of its content. It does not
// replace the file, which may be a link or a device.
func writeWhole(path string, write func(io.Writer) error) error {
	spool, err := os.CreateTemp("", "akm-output-")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := cmp.Or(os.Remove(spool.Name()), write(spool)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(spool, 0, math.MaxInt64))
	return cmp.Or(err, file.Close())
}

// writeTable aligns rows in columns, each cell on one line.
func writeTable(w io.Writer, rows [][]string) {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\n", " ", "\t", " ")
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(table, oneLine.Replace(terminal.Clean(cell)), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // A strings.Builder takes every write.
	for line := range strings.Lines(b.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// takeOutput returns --output for a command that writes its own file there. The
// result then goes to stdout.
func (a *akm) takeOutput() (path string) {
	path, a.flags.output = a.flags.output, ""
	return path
}
