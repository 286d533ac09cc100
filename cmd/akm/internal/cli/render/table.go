package render

import (
	"bytes"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"akm/internal/jsondoc"
)

// table is what md and html show. Its first row is the heading.
type table [][]string

// tables gives a listing a row per item, and every other value a row of its own.
func (d Document) tables() []table {
	var tables []table
	rest := *d.Root
	if list := d.Root.Get(d.List); d.List != "" && list != nil && len(list.Children) > 0 && list.Children[0].Is(jsondoc.Object) {
		tables = append(tables, itemTable(list.Children))
		rest.Children = slices.Clone(rest.Children)
		rest.Delete(d.List)
	}
	fields := table{{"field", "value"}}
	for _, leaf := range flatten(nil, "", &rest) {
		fields = append(fields, []string{leaf.path, leaf.value})
	}
	return append(tables, fields)
}

func itemTable(items []*jsondoc.Node) table {
	var columns []string
	for _, item := range items {
		for _, member := range item.Members() {
			if !slices.Contains(columns, member.Key) {
				columns = append(columns, member.Key)
			}
		}
	}
	t := table{columns}
	for _, item := range items {
		row := make([]string, len(columns))
		for _, member := range item.Members() {
			row[slices.Index(columns, member.Key)] = plain(member)
		}
		t = append(t, row)
	}
	return t
}

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`,
	"&", "&amp;", "<", "&lt;", "\r\n", "<br>", "\n", "<br>", "\r", "<br>")

func (d Document) markdown() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "# %s\n", markdownEscapes.Replace(d.Title))
	for _, t := range d.tables() {
		b.WriteByte('\n')
		for i, row := range t {
			for _, cell := range row {
				fmt.Fprintf(&b, "| %s ", markdownEscapes.Replace(cell))
			}
			b.WriteString("|\n")
			if i == 0 {
				b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
	}
	return b.Bytes()
}

const page = `<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>{{.Title}}</title>
<style>body{font-family:system-ui,sans-serif}table{border-collapse:collapse;margin-bottom:1em}th,td{border:1px solid #999;padding:.2em .6em;text-align:left;vertical-align:top;white-space:pre-wrap}</style>
<h1>{{.Title}}</h1>
{{range .Tables}}<table>
{{range $i, $row := .}}<tr>{{range $row}}{{if $i}}<td>{{.}}</td>{{else}}<th>{{.}}</th>{{end}}{{end}}</tr>
{{end}}</table>
{{end}}</html>
`

func (d Document) html() ([]byte, error) {
	t, err := template.New("page").Parse(page)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.Execute(&b, struct {
		Title  string
		Tables []table
	}{d.Title, d.tables()})
	return b.Bytes(), err
}
