package render

import (
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"gopkg.in/yaml.v3"

	"akm/internal/jsondoc"
)

func as(t *testing.T, format, text string) string {
	t.Helper()
	root, faults := jsondoc.Parse("", []byte(text))
	out, err := Document{Root: root}.As(format)
	if err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	return string(out)
}

func TestYAMLReadsBackAsTheSameValue(t *testing.T) {
	const text = `{"on":"no","<<":"12:30","a":["1","null","true",""," x\ny","\n\nz\n","a: b","\u001b","2026-01-01"],"b":1.5,"c":null,"d":{},"e":[],"f":true}`
	out := as(t, "yaml", text)
	var got, want map[string]any
	if err := yaml.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) || !strings.HasPrefix(out, `"on": "no"`) {
		t.Errorf("got %v from\n%s", got, out)
	}
}

func TestTextIsOneDottedLinePerValue(t *testing.T) {
	got := as(t, "text", `{"run":{"id":"x","tags":["a",2]},"none":[],"note":"one\nok=true"}`)
	if want := "run.id=x\nrun.tags.0=a\nrun.tags.1=2\nnone=[]\nnote=\"one\\nok=true\"\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAValueThatIsWrittenLaterGivesTheSameDocument(t *testing.T) {
	const value = `[{},[],[[],{"a\":[":"\\","b":[1.50,null]}],"\\\"{,:",true]`
	for _, format := range []string{"json", "jsonl", "yaml", "text", "md", "html"} {
		root, _ := jsondoc.Parse("", []byte(`{"a":[],"b":[{"c\"":null},2]}`))
		doc := Document{Root: root, Later: map[*jsondoc.Node]func(io.Writer) error{root.Get("b").Children[0].Children[0]: func(w io.Writer) error {
			_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(value)))
			return err
		}}}
		var got strings.Builder
		if err := doc.Write(&got, format); err != nil {
			t.Fatal(err)
		}
		if want := as(t, format, `{"a":[],"b":[{"c\"":`+value+`},2]}`); got.String() != want {
			t.Errorf("as %s, got\n%s\nwant\n%s", format, &got, want)
		}
	}
}
