package execute

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"akm/internal/crashpoint"
	"akm/ir"
	"akm/lowering"
)

// maxRedirects matches net/http's own limit.
const maxRedirects = 10

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 30 * time.Second,
			MaxIdleConnsPerHost: 64,
			// A server that closes an idle connection as a POST goes out fails it, and
			// common model servers do so after five seconds.
			IdleConnTimeout: 4 * time.Second,
		},
		CheckRedirect: followRedirect,
	}
}

// followRedirect keeps the key and the prompt with the configured origin. Left
// alone, net/http would hand both to another port or a subdomain, and would turn
// the POST into a GET.
func followRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method || len(via) >= maxRedirects {
		return fmt.Errorf("the endpoint redirects to %s, which is not followed: if that is the right address, make it the engine's endpoint", next.URL.Redacted())
	}
	return nil
}

func newRequest(ctx context.Context, method, url, body string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "akm")
	return request, nil
}

func (a *attempt) post(ctx context.Context, call *lowering.HTTP, key string) (lowering.Capture, error) {
	request, err := newRequest(ctx, http.MethodPost, call.URL, call.Body)
	if err != nil {
		return lowering.Capture{}, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
		if call.KeyHeader != "" {
			request.Header.Set(call.KeyHeader, key)
		}
	}
	return a.exchange(request)
}

// exchange sends request and logs the response as it arrives.
func (a *attempt) exchange(request *http.Request) (lowering.Capture, error) {
	crashpoint.At("worker.requesting")
	response, err := a.executor.client.Do(request)
	if err != nil {
		return lowering.Capture{}, err
	}
	defer func() { _ = response.Body.Close() }()

	kept, logs := head{limit: maxReply}, a.openLogs(maxReply)
	body := io.TeeReader(io.LimitReader(response.Body, maxReply+1), &kept)
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		_, err = io.Copy(logs.stderr, body)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"):
		err = copyDeltas(logs.stdout, body)
	default:
		_, err = io.Copy(logs.stdout, body)
	}
	logs.flush()
	crashpoint.At("worker.answered")
	capture := lowering.Capture{
		Stdout: kept.data, Status: response.StatusCode,
		RetryAfter: response.Header.Get("Retry-After"), RetryAfterMs: response.Header.Get("Retry-After-Ms"),
	}
	switch {
	case kept.cut():
		return capture, fail(ir.ReasonOutputLimit, "the reply from %s is longer than %d MiB", request.URL.Host, maxReply>>20)
	case err != nil:
		return capture, fmt.Errorf("reading the reply from %s: %w", request.URL.Host, err)
	}
	return capture, nil
}

// copyDeltas writes the text of a streamed chat completion. The events themselves
// would be no use as a log, and would hold a secret in pieces that no scrub finds.
func copyDeltas(log io.Writer, events io.Reader) error {
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 2*maxReply)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !ok {
			continue
		}
		// The reply is whole, however long the server keeps the connection.
		if string(bytes.TrimSpace(data)) == "[DONE]" {
			return nil
		}
		var event struct {
			Choices []struct{ Delta struct{ Content string } }
		}
		if json.Unmarshal(data, &event) == nil && len(event.Choices) > 0 {
			_, _ = io.WriteString(log, event.Choices[0].Delta.Content)
		}
	}
	return lines.Err()
}
