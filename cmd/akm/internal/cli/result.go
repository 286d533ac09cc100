package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"akm/cmd/akm/internal/cli/render"
	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/internal/terminal"
	"akm/ir"
)

// readable is a result with a text form of its own. Any other is shown as
// dotted.path=value lines. What it writes is cleaned on its way to a terminal.
type readable interface{ writeText(w io.Writer) }

// listing is a result that is mainly one array, whose JSON key it names. The
// array is repeated under "results", and jsonl gives each item a line.
type listing interface{ listKey() string }

// exitStatus ends a command that has said all it has to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// print writes the result of a command that succeeded.
func (a *akm) print(result any) error { return a.printAndExit(result, 0) }

// printAndExit writes a result, and returns the error that makes akm exit with
// status. A result with no "ok" of its own gets one, true if status is 0.
func (a *akm) printAndExit(result any, status int) error {
	data, err := a.render(result, status == 0)
	if err == nil {
		err = a.emit(data)
	}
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
func (a *akm) printBare(value any) error {
	doc, err := a.document(value)
	if err != nil {
		return err
	}
	data, err := doc.As(a.format())
	if err != nil {
		return err
	}
	return a.emit(data)
}

func (a *akm) render(result any, ok bool) ([]byte, error) {
	format := a.format()
	if r, is := result.(readable); is && format == "text" {
		var b bytes.Buffer
		r.writeText(&b)
		return b.Bytes(), nil
	}
	doc, err := a.document(result)
	if err != nil {
		return nil, err
	}
	if doc.Root.Is(jsondoc.Object) && doc.Root.Get("ok") == nil {
		doc.Root.Children = slices.Insert(doc.Root.Children, 0, &jsondoc.Node{Key: "ok", Kind: jsondoc.Bool, Text: strconv.FormatBool(ok)})
	}
	if l, is := result.(listing); is {
		doc.List = l.listKey()
		list := jsondoc.Node{Kind: jsondoc.Array}
		if items := doc.Root.Get(doc.List); items != nil {
			list.Children = items.Children
		}
		doc.Root.Put(doc.List, new(list))
		if format == "json" || format == "yaml" {
			doc.Root.Put("results", new(list))
		}
	}
	return doc.As(format)
}

func (a *akm) document(value any) (render.Document, error) {
	data, err := ir.Encode(value)
	if err != nil {
		return render.Document{}, err
	}
	root, faults := jsondoc.Parse("result", bytes.ToValidUTF8(data, []byte("\ufffd")))
	if root == nil {
		return render.Document{}, fmt.Errorf("encoding the result: %s", faults[0].Message)
	}
	return render.Document{Title: a.title, Root: root}, nil
}

// emit writes finished output to stdout, or to the file that --output names.
func (a *akm) emit(data []byte) error {
	a.flushConfigWarnings()
	if a.flags.output == "" {
		_, err := a.stdout.Write(data)
		return err
	}
	if err := os.WriteFile(a.flags.output, data, 0o666); err != nil {
		return diag.Errorf(diag.InvalidFlagValue, "--output: %w", err)
	}
	return nil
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
