package render

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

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
