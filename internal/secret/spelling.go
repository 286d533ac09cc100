package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// minEncoded is the length from which a value's Base64 does not turn up by chance.
const minEncoded = 8

// spellings returns value as programs commonly write it.
func spellings(value string) []string {
	if value == "" {
		return nil
	}
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20")}
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"'\/<>&`, r) }) {
		escaped := escape(value, false)
		forms = append(forms, escaped, escape(value, true), escapeNonASCII(escaped), strings.ReplaceAll(escaped, "/", `\/`),
			// A harness's event stream holds a tool's JSON output inside a JSON string.
			escape(escaped, false),
			// A shell's trace.
			strings.ReplaceAll(value, "'", `'\''`))
	}
	// Bash's printf %q, and its export -p.
	forms = append(forms, backslashed(value, " !\"$&'()*,;<>?[\\]^`{|}"), backslashed(value, "\"$\\`"))
	if len(value) >= minEncoded {
		forms = append(forms, inBase64(value)...)
	}
	// The lines of a private key get indented, prefixed and joined.
	if strings.Contains(value, "\n") {
		forms = append(forms, strings.Join(strings.Fields(value), " ")) // As "echo $KEY" prints it.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); isToken(line) {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

func backslashed(value, special string) string {
	var b strings.Builder
	for _, c := range []byte(value) {
		if strings.IndexByte(special, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

// inBase64 returns the characters that value alone decides, for each of the three
// places that it can have in a longer text.
func inBase64(value string) (forms []string) {
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
		forms = append(forms, encoded[(8*before+5)/6:8*(before+len(value))/6])
	}
	// The openssl and base64 programs write lines of these widths.
	for _, width := range []int{64, 76} {
		forms = append(forms, string(bytes.Join(slices.Collect(slices.Chunk([]byte(forms[0]), width)), []byte("\n"))))
	}
	return forms
}

func escape(value string, html bool) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(html)
	_ = enc.Encode(value) // A string always encodes.
	return b.String()[1 : b.Len()-len("\"\n")]
}

func escapeNonASCII(value string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < utf8.RuneSelf {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
