package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrLossy marks text that a lenient reader would take for JSON, and lose a part of.
var ErrLossy = errors.New("JSON that cannot be read whole")

// Decode reads exactly one JSON value into plain Go values. Numbers keep their
// digits, as json.Number. It refuses text that is not UTF-8, half a surrogate pair
// and a repeated key. An error completes "the text is ...".
func Decode(data []byte) (value any, err error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil {
		if !utf8.Valid(data) {
			return nil, errors.New("not JSON, nor UTF-8 text")
		}
		return nil, fmt.Errorf("not JSON: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not one JSON value: more text follows the first")
	}
	// Parse is slower, so it is only asked to describe a fault.
	if members, half := scan(data); !utf8.Valid(data) || half >= 0 || members != countMembers(value) {
		_, faults := Parse("", data)
		return nil, fmt.Errorf("%w: at %d:%d, %s. %s", ErrLossy, faults[0].Line, faults[0].Column, faults[0].Message, faults[0].Remedy)
	}
	return value, nil
}

// scan returns how many members the objects of a valid JSON text have, and the
// offset of the first escape that is half a surrogate pair, or -1.
func scan(data []byte) (members, half int) {
	const escape = len(`\u0000`)
	unit := func(at int) rune {
		if !bytes.HasPrefix(data[at:], []byte(`\u`)) {
			return 0
		}
		n, _ := strconv.ParseUint(string(data[at+2:at+escape]), 16, 16) // The syntax is valid.
		return rune(n)
	}
	inString := false
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			inString = !inString
		case ':':
			if !inString {
				members++
			}
		case '\\':
			if first := unit(i); utf16.IsSurrogate(first) {
				if utf16.DecodeRune(first, unit(i+escape)) == utf8.RuneError {
					return members, i
				}
				i += escape
			}
			i++
		}
	}
	return members, -1
}

func countMembers(value any) (n int) {
	switch v := value.(type) {
	case map[string]any:
		for _, member := range v {
			n += 1 + countMembers(member)
		}
	case []any:
		for _, item := range v {
			n += countMembers(item)
		}
	}
	return n
}

// firstInvalid returns the offset of the first byte that is not UTF-8, or len(data).
func firstInvalid(data []byte) (at int) {
	for at < len(data) {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return at
}
