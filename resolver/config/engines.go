package config

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/ir"
)

var (
	engineName   = lazy.Regexp(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	keyReference = lazy.Regexp(`^(?:\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|secret://([\w./-]+))$`)

	inferenceKeys = []string{"temperature", "maxTokens", "contextLength", "supportsJsonSchema", "enableThinking", "reasoningEffort", "extraParams"}
	llmKeys       = append([]string{"endpoint", "provider", "apiKey", "apiKeyFile"}, inferenceKeys...)
	agentKeys     = []string{"platform", "bin", "args", "workspace", "llmEngine"}
	engineKeys    = slices.Concat([]string{"kind", "model", "concurrency", "modelAliases", "timeoutMs", "price"}, llmKeys, agentKeys)
	priceKeys     = []string{"inputPerMTok", "outputPerMTok", "cachedInputPerMTok"}

	reservedParams   = []string{"model", "messages", "temperature", "maxtokens", "responseformat", "stream", "streamoptions", "enablethinking"}
	credentialParams = []string{"authorization", "headers", "apikey", "token", "password", "secret", "cookie", "setcookie"}
)

func (d *decoder) engines(root field) {
	if root.get("engines").absent() {
		for _, key := range []string{"connections", "harnesses"} {
			if f := root.get(key); !f.absent() {
				d.fault(f, "unsupported-config", "is from AKM 0.10, and is not read here", `Describe each one under "engines"; both keys may stay.`)
			}
		}
	}
	d.Engines = map[string]Engine{}
	fields := d.members(root.get("engines"))
	for _, f := range fields {
		if !engineName().MatchString(f.Key) || len(f.Key) > 63 || strings.HasPrefix(f.Key, "akm-") {
			d.fault(f, "invalid-name", "is not a valid engine name", `Use lower-case kebab-case, at most 63 characters, not starting "akm-".`)
		}
		if d.is(f, jsondoc.Object) {
			d.Engines[f.Key] = d.engine(f)
		}
	}
	for _, f := range fields {
		if d.Engines[f.Key].LLMEngine != "" {
			d.namedLLM(f.get("llmEngine"))
		}
	}
}

func (d *decoder) engine(f field) Engine {
	e := Engine{
		Name:         f.Key,
		Kind:         d.oneOf(d.require(f, "kind", `"agent" or "llm"`), KindAgent, KindLLM),
		Model:        d.text(f.get("model")),
		Concurrency:  d.positive(f.get("concurrency")),
		ModelAliases: d.aliases(f.get("modelAliases")),
	}
	if timeout := f.get("timeoutMs"); timeout.Is(jsondoc.Null) {
		e.TimeoutMs = opt.Null[int64]()
	} else if ms := d.positive(timeout); ms > 0 {
		e.TimeoutMs = opt.Of(int64(ms))
	}
	if price := f.get("price"); d.is(price, jsondoc.Object) {
		e.Price = &ir.Price{
			InputPerMTok:  d.amount(d.require(price, "inputPerMTok", "3")),
			OutputPerMTok: d.amount(d.require(price, "outputPerMTok", "15")),
		}
		if cached := price.get("cachedInputPerMTok"); !cached.absent() {
			e.Price.CachedInputPerMTok = new(d.amount(cached))
		}
		for _, member := range d.members(price) {
			if !slices.Contains(priceKeys, member.Key) {
				d.warn(member, "is ignored; a price has "+strings.Join(priceKeys, ", "))
			}
		}
	}
	switch e.Kind {
	case KindAgent:
		d.refuse(f, llmKeys, KindLLM)
		d.agent(f, &e)
	case KindLLM:
		d.refuse(f, agentKeys, KindAgent)
		d.llm(f, &e)
	}
	// AKM has engine keys of its own, so only a likely misspelling is worth a warning.
	for _, member := range d.members(f) {
		if slices.Contains(engineKeys, member.Key) {
			continue
		}
		if meant := diag.Suggest(member.Key, engineKeys); meant != "" {
			d.warn(member, fmt.Sprintf("is ignored; did you mean %q?", meant))
		}
	}
	return e
}

func (d *decoder) refuse(engine field, keys []string, kind string) {
	for _, key := range keys {
		if f := engine.get(key); !f.absent() {
			d.fault(f, "misplaced-key", fmt.Sprintf("applies only to an engine of kind %q", kind), "Remove the key.")
		}
	}
}

func (d *decoder) agent(f field, e *Engine) {
	e.Platform = d.oneOf(d.require(f, "platform", `"claude"`), platforms...)
	e.Args = d.texts(f.get("args"))
	e.Workspace = d.path(f.get("workspace"))
	if e.Bin = d.text(f.get("bin")); strings.Contains(e.Bin, "/") {
		e.Bin = d.path(f.get("bin"))
	}
	e.LLMEngine = d.text(f.get("llmEngine"))
	if e.LLMEngine != "" && e.Platform != PlatformSDK {
		d.fault(f.get("llmEngine"), "misplaced-key", `applies only to the platform "opencode-sdk"`, "Remove the key.")
	}
}

func (d *decoder) path(f field) string {
	if text := d.text(f); text != "" {
		return d.Dirs.Abs(d.Dirs.Config, text)
	}
	return ""
}

func (d *decoder) llm(f field, e *Engine) {
	const example = `"http://localhost:11434/v1/chat/completions"`
	e.Platform = ir.PlatformLLM
	e.Provider = d.text(f.get("provider"))
	d.require(f, "model", "the model's id")
	if e.Endpoint = d.text(d.require(f, "endpoint", example)); e.Endpoint != "" && !validEndpoint(e.Endpoint) {
		d.fault(f.get("endpoint"), "invalid-endpoint", "must be an http(s) URL that ends in /chat/completions, with no user or fragment, and no query but ?api-version=",
			"Write it like "+example+".")
	}
	d.credential(f, e)
	d.guardKey(f)

	d.amount(f.get("temperature"))
	d.positive(f.get("maxTokens"))
	d.positive(f.get("contextLength"))
	d.boolean(f.get("supportsJsonSchema"), false)
	d.boolean(f.get("enableThinking"), false)
	d.text(f.get("reasoningEffort"))
	for _, param := range d.members(f.get("extraParams")) {
		if slices.Contains(reservedParams, normalized(param.Key)) {
			d.fault(param, "reserved-param", "is set by akm itself", "Remove it, or use the engine's own key for it.")
		}
		d.refuseCredentials(param)
	}
	e.Inference = map[string]ir.JSON{}
	for _, key := range inferenceKeys {
		if value := f.get(key); !value.absent() {
			e.Inference[key], _ = ir.Canonicalize(value.JSON()) // A node is one JSON value.
		}
	}
}

// apiVersion is the one query that an endpoint may have. Any other might hold a key.
var apiVersion = lazy.Regexp(`\?api-version=[\w.-]+$`)

func validEndpoint(text string) bool {
	text = apiVersion().ReplaceAllString(text, "")
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil &&
		!strings.ContainsAny(text, "?#") && strings.HasSuffix(u.Path, "/chat/completions")
}

func (d *decoder) credential(f field, e *Engine) {
	e.APIKeyFile = d.path(f.get("apiKeyFile"))
	key := f.get("apiKey")
	text := d.text(key)
	if text == "" {
		return
	}
	parts := keyReference().FindStringSubmatch(text)
	switch {
	case parts == nil:
		d.fault(key, "literal-api-key", "must be a reference to a key, not the key itself",
			`Use "$VARIABLE" (in single quotes in a shell), "secret://name", or apiKeyFile.`)
	case parts[3] != "" && !filepath.IsLocal(parts[3]):
		d.fault(key, "path-escape", "leads outside the secrets folder", `Use a name with no "..".`)
	case e.APIKeyFile != "":
		d.fault(key, "conflicting-keys", "cannot be used with apiKeyFile", "Keep one of them.")
	default:
		e.APIKeyEnv, e.APIKeySecret = parts[1]+parts[2], parts[3]
	}
}

func (d *decoder) refuseCredentials(f field) {
	if slices.Contains(credentialParams, normalized(f.Key)) {
		d.fault(f, "reserved-param", "looks like a credential, and would be stored with every run", "Remove it, and use apiKey.")
		return
	}
	for _, child := range f.Children {
		d.refuseCredentials(field{child, strings.TrimSuffix(f.path+"."+child.Key, ".")})
	}
}

var notAlphanumeric = lazy.Regexp(`[^a-z0-9]`)

// normalized makes max_tokens and maxTokens the same name.
func normalized(key string) string {
	return notAlphanumeric().ReplaceAllString(strings.ToLower(key), "")
}

func (d *decoder) aliases(table field) map[string]Alias {
	aliases := map[string]Alias{}
	for _, f := range d.members(table) {
		if model := d.text(f); model != "" {
			putFolded(d, aliases, f, Alias{Model: model, At: f.At})
		}
	}
	return aliases
}

// putFolded stores value under the lower case of f's key.
func putFolded[T any](d *decoder, table map[string]T, f field, value T) {
	key := strings.ToLower(f.Key)
	if _, taken := table[key]; taken {
		d.fault(f, "duplicate-key", "differs from another key only by case", "Keep one of them.")
	}
	table[key] = value
}

func (d *decoder) namedEngine(f field) string {
	name := d.text(f)
	if _, ok := d.Engine(name); name != "" && !ok {
		d.fault(f, "unknown-engine", fmt.Sprintf("names %q, which is not in \"engines\"", name),
			"Configure that engine first, or use a platform: "+strings.Join(platforms, ", ")+".")
	}
	return name
}

func (d *decoder) namedLLM(f field) string {
	name := d.text(f)
	if name != "" && d.Engines[name].Kind != KindLLM {
		d.fault(f, "unknown-engine", fmt.Sprintf("names %q, which is not an engine of kind \"llm\"", name), "Configure that engine first.")
	}
	return name
}
