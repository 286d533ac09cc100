package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/lowering"
	"akm/resolver"
	"akm/resolver/config"
)

const (
	probeTimeout   = 5 * time.Second
	versionTimeout = 30 * time.Second
)

// engineFindings holds, by name, why each engine in use cannot run: nil if it can.
type engineFindings struct {
	cfg    *config.Config
	faults map[string]error
	// caveat ends the message of a check that passed.
	caveat string
	// fallback is set if work that names no engine finds one.
	fallback bool
	// fallbackFault is why that one cannot run.
	fallbackFault error
}

func examineEngines(ctx context.Context, cfg *config.Config, r *resolver.Resolver, o Options) engineFindings {
	names := slices.AppendSeq([]string{cfg.Defaults.Engine, cfg.Workflow.JudgeEngine}, maps.Keys(cfg.Engines))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })

	faults := make([]error, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		e, err := resolve(r, o.Dir, opt.Of(name))
		if err == nil {
			err = errors.Join(findProgram(ctx, e), findKey(e.Credential))
		}
		if faults[i] = err; err == nil && o.Probe && e.Endpoint != "" {
			probes.Go(func() { faults[i] = reach(ctx, e.Endpoint) })
		}
	}
	probes.Wait()

	fallback, err := resolve(r, o.Dir, opt.Value[string]{})
	found := engineFindings{cfg: cfg, faults: map[string]error{}, fallback: err == nil}
	if !o.Probe {
		found.caveat = " No endpoint was probed."
	}
	if found.fallback && cfg.Defaults.Engine == "" {
		found.fallbackFault = findProgram(ctx, fallback)
	}
	for i, name := range names {
		found.faults[name] = faults[i]
	}
	return found
}

// resolve returns an engine as a run would freeze it. Its model has a check of its own.
func resolve(r *resolver.Resolver, dir string, name opt.Value[string]) (*ir.Engine, error) {
	resolved, err := r.Resolve(resolver.Call{Work: resolver.Prose{Text: "health"}, Dir: dir, Current: assets.Settings{
		Engine: assets.Setting[string]{Value: name},
		Model:  assets.Setting[string]{Value: opt.Of("any.model")},
	}})
	if err != nil {
		return nil, err
	}
	return resolved.Request.Engine, nil
}

func findProgram(ctx context.Context, e *ir.Engine) error {
	program := lowering.Program(*e)
	if _, err := exec.LookPath(program); program != "" && err != nil {
		return fmt.Errorf("its program %s was not found; install it, or set the engine's \"bin\"", program)
	}
	argv := lowering.VersionArgv(*e)
	if argv == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.WaitDelay = time.Second
	printed, err := command.Output()
	if err != nil {
		return fmt.Errorf("its program %s does not tell its version (%w); install it again", program, err)
	}
	return lowering.CheckVersion(string(printed))
}

func findKey(c *ir.Credential) error {
	switch {
	case c == nil || c.Optional:
	case c.File != "":
		if info, err := os.Stat(c.File); err != nil || info.Size() == 0 {
			return fmt.Errorf("its API key is missing; put it in %s", c.File)
		}
	case !slices.ContainsFunc(c.Env, func(name string) bool { return os.Getenv(name) != "" }):
		return fmt.Errorf("its API key is missing; set %s", strings.Join(c.Env, " or "))
	}
	return nil
}

// reach asks the endpoint's server for its models, which costs no tokens. No
// key is sent, so a refusal is an answer too.
func reach(ctx context.Context, endpoint string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, lowering.ModelsURL(endpoint), nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: probeTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err
		}
		return fmt.Errorf("%s does not answer: %w", endpoint, err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; code >= http.StatusInternalServerError && code != http.StatusNotImplemented {
		return fmt.Errorf("%s answers with HTTP %d", endpoint, code)
	}
	return nil
}

func (f engineFindings) checkDefault() Check {
	switch {
	case f.cfg.Defaults.Engine != "":
		return f.checkOne(defaultEngine, f.cfg.Defaults.Engine)
	case f.fallbackFault != nil:
		return newCheck(defaultEngine, Warn, "defaults.engine is not set, and the fallback opencode-sdk is unavailable.", diag.Lines(f.fallbackFault)...)
	case f.fallback:
		return newCheck(defaultEngine, Pass, "defaults.engine is not set, so the fallback opencode-sdk is used.")
	default:
		return newCheck(defaultEngine, Unknown, "No default engine. Shell steps need none; for others, run `akm config set defaults.engine <name>`.")
	}
}

func (f engineFindings) checkDefaultLLM() Check {
	if f.cfg.Defaults.LLMEngine == "" {
		return newCheck(defaultLLMEngine, Unknown, "defaults.llmEngine is not set.")
	}
	return f.checkOne(defaultLLMEngine, f.cfg.Defaults.LLMEngine)
}

func (f engineFindings) checkOne(check, engine string) Check {
	if problems := f.problems(engine); len(problems) > 0 {
		return newCheck(check, Warn, fmt.Sprintf("The engine %q is unavailable.", engine), problems...)
	}
	return newCheck(check, Pass, fmt.Sprintf("The engine %q is available.%s", engine, f.caveat))
}

func (f engineFindings) checkAll() Check {
	if len(f.faults) == 0 {
		return newCheck(configuredEngines, Unknown, "No engine is configured.")
	}
	if problems := f.problems(slices.Sorted(maps.Keys(f.faults))...); len(problems) > 0 {
		return newCheck(configuredEngines, Warn, "Some engines are unavailable.", problems...)
	}
	return newCheck(configuredEngines, Pass, "Every engine is available."+f.caveat)
}

func (f engineFindings) problems(engines ...string) []string {
	var lines []string
	for _, name := range engines {
		if err := f.faults[name]; err != nil {
			lines = append(lines, name+": "+strings.ReplaceAll(strings.Join(diag.Lines(err), "; "), "\n", "; "))
		}
	}
	return lines
}
