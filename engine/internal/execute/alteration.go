package execute

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"akm/internal/jsondoc"
	"akm/internal/secret"
	"akm/ir"
)

const (
	// maxMarks is how many parts of a result are marked before their parents are.
	maxMarks = 32
	// maxSources is how many secrets a mark names.
	maxSources = 3
)

var notUTF8 = ir.Alteration{Change: ir.NotUTF8, Detail: "was not UTF-8, and the bytes that did not fit were replaced: convert it, as iconv does, or pass it through a file"}

func cutAt(limit int) ir.Alteration {
	return ir.Alteration{Change: ir.Cut, Detail: fmt.Sprintf("was cut at the limit of %d MiB: pass it through a file", limit>>20)}
}

func scrubbed(sources []string) ir.Alteration {
	names := strings.Join(sources[:min(len(sources), maxSources)], ", ")
	if len(sources) > maxSources {
		names += " and others"
	}
	return ir.Alteration{Change: ir.Scrubbed, Detail: "had a secret scrubbed from it, the one in " + names +
		": leave the secret out of the output, or pass it through a file"}
}

// setText makes text the attempt's output, scrubbed, and marks what had to change.
func (a *attempt) setText(text string) {
	a.result.Altered = nil
	secrets := a.secrets.Certain()
	if sources := secrets.Sources(text); len(sources) > 0 {
		text = secrets.Scrub(text)
		a.mark(scrubbed(sources))
	}
	if !utf8.ValidString(text) {
		a.mark(notUTF8)
	}
	a.result.Output = textOutput(text)
}

func (a *attempt) mark(change ir.Alteration) { a.result.Altered = append(a.result.Altered, change) }

// setValue makes a canonical value the attempt's output, scrubbed, and marks the
// parts that had to change.
func (a *attempt) setValue(value ir.JSON) error {
	secrets := a.secrets.Certain()
	if bytes.Contains(a.Misfit, []byte(secret.Mask)) {
		// The value was made from a reply that had been scrubbed already.
		secrets = secrets.With("the agent's first reply", secret.Mask)
	}
	if !secrets.In(value) {
		a.result.Output, a.result.Altered = value, nil
		return nil
	}
	tree, err := jsondoc.Decode(value)
	if err != nil {
		return err
	}
	tree, parts := scrubTree(secrets, tree)
	a.result.Altered = nil
	for _, part := range parts {
		change := scrubbed(part.sources)
		change.Path = part.path
		a.mark(change)
	}
	a.result.Output, err = ir.Encode(tree)
	return err
}

// scrubbedPart is a place in a value, and where the secrets that it held came from.
type scrubbedPart struct{ path, sources []string }

// scrubTree masks the secrets in a decoded value's strings, numbers and keys.
func scrubTree(secrets secret.Set, value any) (any, []scrubbedPart) {
	var parts []scrubbedPart
	descend := func(key string, child any) any {
		child, found := scrubTree(secrets, child)
		for _, part := range found {
			parts = append(parts, scrubbedPart{slices.Concat([]string{key}, part.path), part.sources})
		}
		return child
	}
	switch v := value.(type) {
	case string, json.Number:
		text := fmt.Sprint(v)
		if sources := secrets.Sources(text); len(sources) > 0 {
			return secrets.Scrub(text), []scrubbedPart{{nil, sources}}
		}
	case []any:
		for i, item := range v {
			v[i] = descend(strconv.Itoa(i), item)
		}
	case map[string]any:
		renamed := 0
		for _, key := range slices.Sorted(maps.Keys(v)) {
			v[key] = descend(key, v[key])
			if sources := secrets.Sources(key); len(sources) > 0 {
				// Two keys may scrub to the same text, and both members must stay.
				member, masked := v[key], secrets.Scrub(key)
				name := masked
				for _, taken := v[name]; taken; _, taken = v[name] {
					renamed++
					name = fmt.Sprintf("%s (%d)", masked, renamed+1)
				}
				delete(v, key)
				v[name], parts = member, append(parts, scrubbedPart{nil, sources})
			}
		}
	}
	if slices.ContainsFunc(parts, func(p scrubbedPart) bool { return len(p.path) == 0 }) {
		return value, collapse(parts, 0)
	}
	for depth := 1; len(parts) > maxMarks; depth-- {
		parts = collapse(parts, depth)
	}
	return value, parts
}

// collapse joins the parts, which are in order, whose paths agree up to depth.
func collapse(parts []scrubbedPart, depth int) (joined []scrubbedPart) {
	for _, part := range parts {
		path := part.path[:depth]
		if len(joined) == 0 || !slices.Equal(joined[len(joined)-1].path, path) {
			joined = append(joined, scrubbedPart{path: path})
		}
		last := &joined[len(joined)-1]
		for _, source := range part.sources {
			if len(last.sources) <= maxSources && !slices.Contains(last.sources, source) {
				last.sources = append(last.sources, source)
			}
		}
	}
	return joined
}
