package ir_test

import (
	"testing"

	"akm/ir"
)

func TestANumberKeepsEveryDigitAndHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"4": "4", "4.00": "4", "+40e-1": "4", "-0.0": "0", ".5": "0.5", "5.": "5", "007": "7", "1e3": "1000", "-1.250": "-1.25",
		"1234567890123456789": "1234567890123456789", "0.1000000000000000001": "0.1000000000000000001",
		"1e-9": "0.000000001", "12e999999": "1.2e1000000", "0.0010e-40": "1e-43",
		"": "", ".": "", "e5": "", "0x10": "", "1_000": "", "NaN": "",
	} {
		if got, ok := ir.Number(text); got != want || ok != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", text, got, ok, want)
		}
	}
}
