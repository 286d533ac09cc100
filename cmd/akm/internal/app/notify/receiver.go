package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"akm/internal/atomicfile"
	"akm/internal/diag"
	"akm/internal/secret"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
)

// sendTimeout is how long a receiver gets for one message.
const sendTimeout = 30 * time.Second

// receiver is an entry of "notify", with all that is needed to reach it without the config.
type receiver struct {
	config.Receiver
	// Name is its place in the config.
	Name   string
	Source resolver.SecretSource
	// Dir is where a command runs.
	Dir string
}

func receiversOf(cfg *config.Config) (all []receiver) {
	for i, entry := range cfg.Notify {
		r := receiver{Receiver: entry, Name: fmt.Sprintf("notify[%d]", i), Dir: cfg.Dirs.Config}
		if entry.URLSecret != (config.Secret{}) {
			r.Source = resolver.New(cfg).LocateSecret(entry.URLSecret)
		}
		all = append(all, r)
	}
	return all
}

// folder has the locks of those who share a config and a journal, and the last good receivers.
func folder(dirs config.Dirs) string {
	return filepath.Join(dirs.State, "notify", digest(dirs.Config, dirs.Data, os.Getenv("AKM_JOURNAL_URL")))
}

func digest(parts ...string) string { return ir.Hash(fmt.Appendf(nil, "%q", parts))[:16] }

// loadReceivers returns the config's or, while that is broken, those that it last had.
// A broken config fails every firing, which is when a message is needed most.
func loadReceivers(dirs config.Dirs) (all []receiver, err error) {
	path := filepath.Join(folder(dirs), "receivers.json")
	kept, _ := os.ReadFile(path) // There is none until the config has had a receiver.
	cfg, broken := config.Load(dirs)
	switch {
	case broken != nil:
		if len(kept) > 0 {
			err = json.Unmarshal(kept, &all)
		}
		return all, err
	case cfg.Notify == nil && kept == nil:
		return nil, nil
	case cfg.Notify == nil:
		if err = os.Remove(path); os.IsNotExist(err) {
			err = nil
		}
		return nil, err
	}
	all = receiversOf(cfg)
	data, _ := json.Marshal(all) // Its fields always encode.
	if bytes.Equal(data, kept) {
		return all, nil
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = atomicfile.Replace(path, data, 0o600)
	}
	return all, err
}

// key is the same for as long as the entry names the same command or address.
func (r receiver) key() string {
	return digest(append([]string{r.URL, r.URLSecret.Env, r.URLSecret.Name}, r.Command...)...)
}

func (r receiver) wants(m Message) bool { return slices.Contains(r.On, m.Event) }

// String shows no secret.
func (r receiver) String() string {
	if r.Command != nil {
		return r.Name + " (" + filepath.Base(r.Command[0]) + ")"
	} else if address, err := url.Parse(r.URL); err == nil && r.URL != "" {
		return r.Name + " (" + address.Host + ")"
	}
	return r.Name + " (" + r.Source.String() + ")"
}

// address is empty for a command.
func (r receiver) address() (string, error) {
	if r.URLSecret == (config.Secret{}) {
		return r.URL, nil
	}
	address, err := r.Source.Read()
	if err != nil {
		return "", errors.New(diag.Lines(err)[0])
	} else if !config.IsWebURL(address) {
		return "", fmt.Errorf("%s is not an http or https address", r.Source)
	}
	return address, nil
}

// refusal is a failure that may be about the one message, so that later ones are worth trying.
type refusal struct{ error }

func (r receiver) send(ctx context.Context, m Message) error {
	document, err := ir.Encode(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if document = append(document, '\n'); r.Command != nil {
		err = r.run(ctx, document)
	} else {
		err = r.post(ctx, m.ID, document)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("it took longer than %s", sendTimeout)
	}
	return err
}

func (r receiver) run(ctx context.Context, document []byte) error {
	var stderr firstBytes
	cmd := exec.CommandContext(ctx, r.Command[0], r.Command[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = r.Dir, bytes.NewReader(document), &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	// A command such as sendmail leaves a child that holds its stderr.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if said := strings.TrimSpace(string(stderr)); said != "" {
		err = fmt.Errorf("%w: %s", err, secret.Set{}.ScrubDiagnostic(said))
	}
	return refusal{err}
}

// firstBytes keeps the beginning of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 500-len(*b))]...)
	return len(p), nil
}

// A redirect would be followed by a GET without the message, which could pass for a delivery.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// post gives neither the address nor the answer's body in its error, since one may hold the other.
func (r receiver) post(ctx context.Context, id string, document []byte) error {
	address, err := r.address()
	if err != nil {
		return err
	}
	var response *http.Response
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(document))
	if err == nil {
		request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"akm"}, "Idempotency-Key": {id}}
		response, err = client.Do(request)
	}
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<16) // The status is the answer.
	status := response.StatusCode
	switch err = fmt.Errorf("it answered %d %s", status, http.StatusText(status)); {
	case status/100 == 2:
		return nil
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status > http.StatusInternalServerError:
		return err
	default:
		return refusal{err}
	}
}

// Trial is what came of sending a test message to one receiver.
type Trial struct {
	Receiver string   `json:"receiver"`
	On       []string `json:"on"`
	// Error is empty if it took the message.
	Error string `json:"error,omitempty"`
}

// Test sends one message to each receiver, once. It needs no journal.
func Test(ctx context.Context, cfg *config.Config) (trials []Trial, err error) {
	m := testMessage()
	for _, r := range receiversOf(cfg) {
		trial := Trial{Receiver: r.String(), On: r.On}
		if err := r.send(ctx, m); err != nil {
			trial.Error = err.Error()
		}
		trials = append(trials, trial)
	}
	// This keeps them, should the config break before the next run.
	_, err = loadReceivers(cfg.Dirs)
	return trials, err
}
