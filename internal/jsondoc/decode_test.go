package jsondoc

import (
	"errors"
	"strings"
	"testing"
)

func TestDecodeRefusesWhatItCouldNotReadWhole(t *testing.T) {
	for text, mention := range map[string]string{
		"{\"M\xfcller\": 1}":      "1:4, the text is not UTF-8",
		`["\ud83d"]`:              "surrogate",
		`["\ude00\ud83d"]`:        "surrogate",
		`[{"a": 1, "\u0061": 2}]`: "a",
	} {
		if _, err := Decode([]byte(text)); !errors.Is(err, ErrLossy) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	for _, text := range []string{`["\ud83d\ude00"]`, `{"a:\"": "\\ud83d", "b": {"a:\"": "\ufffd\\"}}`} {
		if _, err := Decode([]byte(text)); err != nil {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
