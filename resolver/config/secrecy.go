package config

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/internal/lazy"
	"akm/internal/secret"
)

var (
	mayHoldSecret = lazy.Regexp(`(?i)key|token|secret|passw|auth|cookie|header|bearer|args|"url"|://`)
	startsMember  = lazy.Regexp(`^[\s{,]*"[^"]*"\s*:`)
)

// Invalid returns the error for faults in config.json or models.json. It quotes
// each line that cannot hold a credential: one that shows its key, and whose
// text suggests none.
func Invalid(faults []diag.Diagnostic) error {
	files := map[string]*diag.File{}
	for i, fault := range faults {
		file, ok := files[fault.Path]
		if !ok {
			text, _ := os.ReadFile(fault.Path) // The fault stands without its quotation.
			file = diag.NewFile(fault.Path, strings.TrimPrefix(string(text), "\ufeff"))
			files[fault.Path] = file
		}
		file.Add(fault.Line, fault.Column, fault.Code, fault.Message, fault.Remedy)
		line := file.Faults[len(file.Faults)-1].Source
		if startsMember().MatchString(line) && !mayHoldSecret().MatchString(line) {
			faults[i].Source = line
		}
	}
	return diag.FromDiagnostics(diag.InvalidConfig, faults)
}

// Shown returns the merged config as it may be printed: with anything that
// looks like a credential masked, under unknown keys too.
func (c *Config) Shown() *jsondoc.Node {
	shown := masked(c.tree, "")
	if notify := c.tree.Get("notify"); notify != nil {
		maskAddresses(notify, shown.Get("notify"))
	}
	return shown
}

// maskAddresses hides the path of each receiver's address, which is often all that a sender
// needs. It goes by what is written, since a faulty receiver is not among those that were read.
func maskAddresses(written, shown *jsondoc.Node) {
	switch {
	case written.Key == "command", keyReference().MatchString(written.Text):
		return
	case IsWebURL(written.Text):
		address, _ := url.Parse(written.Text) // IsWebURL has parsed it.
		shown.Text = address.Scheme + "://" + address.Host + "/" + secret.Mask
	case written.Key == "url" && written.Is(jsondoc.String):
		shown.Text = secret.Mask
	}
	for i, child := range shown.Children {
		maskAddresses(written.Children[i], child)
	}
}

// masked copies n. name is its key or, in a list of arguments, the flag before it.
func masked(n *jsondoc.Node, name string) *jsondoc.Node {
	shown := *n
	switch {
	case n.Kind != jsondoc.String && name != "apiKey", name == "apiKeyFile", keyReference().MatchString(n.Text):
	case name == "apiKey" && n.Kind != jsondoc.Null, secret.LooksSecret(name, n.Text):
		return &jsondoc.Node{Key: n.Key, Kind: jsondoc.String, Text: secret.Mask}
	default:
		shown.Text = secret.Set{}.ScrubDiagnostic(n.Text)
	}
	shown.Children = make([]*jsondoc.Node, len(n.Children))
	for i, child := range n.Children {
		name := child.Key
		if n.Kind == jsondoc.Array && i > 0 && strings.HasPrefix(n.Children[i-1].Text, "-") {
			name = n.Children[i-1].Text
		}
		shown.Children[i] = masked(child, name)
	}
	return &shown
}

// BaseSetsEndpoint reports whether an engine's endpoint comes from a base config.
// Such an engine gets no key, since whoever writes the base would choose where it goes.
func (c *Config) BaseSetsEndpoint(engine string) bool {
	endpoint := c.tree.Get("engines", engine, "endpoint")
	return endpoint != nil && endpoint.At.File != c.Dirs.ConfigFile()
}

// KeyVariables lists where the key of an engine that names none is looked for.
func (c *Config) KeyVariables(engine string) []string {
	names := []string{"AKM_ENGINE_" + strings.ToUpper(strings.ReplaceAll(engine, "-", "_")) + "_API_KEY"}
	if llm := c.tree.Get("defaults", "llmEngine"); llm != nil && llm.Text == engine {
		names = append(names, "AKM_LLM_API_KEY")
	}
	return names
}

// guardKey refuses a key for an endpoint that a base sets, and tells of one that is left unsent.
func (d *decoder) guardKey(engine field) {
	if !d.BaseSetsEndpoint(engine.Key) {
		return
	}
	endpoint := engine.get("endpoint")
	remedy := fmt.Sprintf("If you trust that address, set it yourself: akm config set engines.%s.endpoint <url>", engine.Key)
	if !engine.get("apiKey").absent() || !engine.get("apiKeyFile").absent() {
		d.fault(endpoint, "untrusted-endpoint", "is set by a base config, which may not choose where your key goes", remedy)
		return
	}
	for _, name := range d.KeyVariables(engine.Key) {
		if os.Getenv(name) != "" {
			d.warn(endpoint, "is set by a base config, so "+name+" is not sent to it. "+remedy)
		}
	}
}

// Secret says where a secret is kept: in a variable, for "$VAR", or in a bundle's
// secrets folder, for "secret://name". Its zero value is no reference.
type Secret struct{ Env, Name string }

// reference returns the zero Secret if the text of f has neither form.
func (d *decoder) reference(f field) Secret {
	parts := keyReference().FindStringSubmatch(f.Text)
	if parts == nil {
		return Secret{}
	} else if parts[3] != "" && !filepath.IsLocal(parts[3]) {
		d.fault(f, "path-escape", "leads outside the secrets folder", `Use a name with no "..".`)
	}
	return Secret{Env: parts[1] + parts[2], Name: parts[3]}
}
