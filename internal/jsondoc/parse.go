package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"unicode/utf8"

	"akm/internal/diag"
)

// maxFileSize bounds the files that ReadFile takes.
const maxFileSize = 16 << 20

// ReadFile parses the file at path. A blank file is an empty object. A fault in
// its text is a *diag.Error with the given code.
func ReadFile(path string, code diag.Code) (*Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, diag.Errorf(code, "%w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, diag.Errorf(code, "%w", err)
	}
	if len(data) > maxFileSize {
		return nil, diag.Errorf(code, "%s is larger than %d MiB", path, maxFileSize>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if len(bytes.TrimSpace(data)) == 0 {
		return &Node{Kind: Object, At: Position{path, 1, 1}}, nil
	}
	root, faults := Parse(path, data)
	return root, diag.FromDiagnostics(code, faults)
}

// Parse reads one JSON value. The faults never quote the text, which may hold
// a secret. The node is nil if the text is not JSON.
func Parse(file string, data []byte) (*Node, []diag.Diagnostic) {
	p := &parser{data: data, at: Position{file, 1, 1}, dec: json.NewDecoder(bytes.NewReader(data))}
	if !utf8.Valid(data) {
		p.advance(firstInvalid(data))
		return nil, []diag.Diagnostic{p.at.Fault("invalid-encoding", "the text is not UTF-8", "Save it as UTF-8.")}
	}
	// A Decoder's errors have no exact offset, so the syntax is checked first.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		p.advance(max(int(syntax.Offset)-1, 0))
		return nil, []diag.Diagnostic{p.at.Fault("invalid-json", "not valid JSON: "+syntax.Error(),
			"JSON has no comments and no trailing commas, and its strings take double quotes.")}
	}
	if _, half := scan(data); half >= 0 {
		p.advance(half)
		return nil, []diag.Diagnostic{p.at.Fault("invalid-encoding", "the escape is half of a UTF-16 surrogate pair, and stands for no character",
			"Write the whole character, as UTF-8.")}
	}
	p.dec.UseNumber()
	root := p.value()
	return root, p.faults
}

// Fault returns a diagnostic at this position.
func (p Position) Fault(code, message, remedy string) diag.Diagnostic {
	return diag.Diagnostic{Path: p.File, Line: p.Line, Column: p.Column, Code: code, Message: message, Remedy: remedy}
}

type parser struct {
	data   []byte
	dec    *json.Decoder
	offset int
	at     Position
	faults []diag.Diagnostic
}

func (p *parser) advance(to int) {
	for ; p.offset < to; p.offset++ {
		if c := p.data[p.offset]; c == '\n' {
			p.at.Line, p.at.Column = p.at.Line+1, 1
		} else if utf8.RuneStart(c) {
			p.at.Column++
		}
	}
}

func (p *parser) token() (json.Token, Position) {
	p.advance(len(p.data) - len(bytes.TrimLeft(p.data[p.dec.InputOffset():], " \t\r\n,:")))
	token, _ := p.dec.Token() // Parse has checked the syntax.
	return token, p.at
}

func (p *parser) value() *Node {
	token, at := p.token()
	n := &Node{Kind: Null, Text: "null", At: at}
	switch t := token.(type) {
	case bool:
		n.Kind, n.Text = Bool, strconv.FormatBool(t)
	case json.Number:
		n.Kind, n.Text = Number, t.String()
	case string:
		n.Kind, n.Text = String, t
	case json.Delim:
		n.Text = ""
		if t == '{' {
			n.Kind, n.Children = Object, p.members()
		} else {
			n.Kind = Array
			for p.dec.More() {
				n.Children = append(n.Children, p.value())
			}
		}
		p.token()
	}
	return n
}

func (p *parser) members() []*Node {
	var members []*Node
	lines := map[string]int{}
	for p.dec.More() {
		token, at := p.token()
		member := p.value()
		member.Key, _ = token.(string)
		member.At = at
		if first, ok := lines[member.Key]; ok {
			p.faults = append(p.faults, at.Fault("duplicate-key",
				fmt.Sprintf("key %q is already set on line %d", member.Key, first), "Keep one of them."))
		}
		lines[member.Key] = at.Line
		members = append(members, member)
	}
	return members
}
