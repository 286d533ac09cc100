package trace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"akm/engine/view"
	"akm/internal/sleep"
	"akm/ir"
)

const (
	// batchSize and defaultTimeout are those of OpenTelemetry's SDKs.
	batchSize      = 512
	defaultTimeout = 10 * time.Second
	firstRetry     = 200 * time.Millisecond
)

// Send exports the spans of a run that has just stopped, other than to wait. It
// does nothing unless OpenTelemetry's variables name an endpoint.
func Send(ctx context.Context, report *view.Report) error {
	c, err := collectorFromEnv()
	if c == nil {
		return err
	}
	for batch := range slices.Chunk(spansOf(report.State), batchSize) {
		if err := c.export(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

type collector struct {
	address  string
	header   http.Header
	timeout  time.Duration
	resource attributes
}

// setting returns the variable that holds an exporter's option for traces, and its value.
func setting(option string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_TRACES_" + option; os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + option
	}
	return name, strings.TrimSpace(os.Getenv(name))
}

// collectorFromEnv returns nil if there is none, or with an error. That quotes no value.
func collectorFromEnv() (*collector, error) {
	name, endpoint := setting("ENDPOINT")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(os.Getenv("OTEL_TRACES_EXPORTER"), "none") {
		return nil, nil
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, fmt.Errorf("%s is not an address such as http://localhost:4318", name)
	} else if !strings.Contains(name, "TRACES") {
		address = address.JoinPath("v1/traces")
	}
	if name, protocol := setting("PROTOCOL"); strings.EqualFold(protocol, "grpc") {
		return nil, fmt.Errorf("%s asks for gRPC, and akm speaks HTTP; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/json, and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT to an address such as http://localhost:4318/v1/traces", name)
	}
	c := &collector{address: address.String(), header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"akm"}}, timeout: defaultTimeout}
	if name, text := setting("TIMEOUT"); text != "" {
		ms, err := strconv.ParseUint(text, 10, 31)
		if c.timeout = time.Duration(ms) * time.Millisecond; err != nil || ms == 0 {
			return nil, fmt.Errorf("%s is not a number of milliseconds above 0", name)
		}
	}
	headers, err := pairs(setting("HEADERS"))
	if err != nil {
		return nil, err
	}
	for key, value := range headers {
		c.header.Set(key, value)
	}
	resource, err := pairs("OTEL_RESOURCE_ATTRIBUTES", os.Getenv("OTEL_RESOURCE_ATTRIBUTES"))
	if err != nil {
		return nil, err
	}
	resource["service.name"] = cmp.Or(os.Getenv("OTEL_SERVICE_NAME"), resource["service.name"], "akm")
	for _, key := range slices.Sorted(maps.Keys(resource)) {
		c.resource.text(key, resource[key])
	}
	return c, nil
}

func pairs(variable, text string) (map[string]string, error) {
	all := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		key, escaped, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if key = strings.TrimSpace(key); paired && key != "" && err == nil {
			all[key] = value
		} else if strings.TrimSpace(pair) != "" {
			return nil, fmt.Errorf("%s is not a list such as a=1,b=two%%20words", variable)
		}
	}
	return all, nil
}

type exportRequest struct {
	ResourceSpans [1]struct {
		Resource struct {
			Attributes attributes `json:"attributes"`
		} `json:"resource"`
		ScopeSpans [1]struct {
			Scope struct {
				Name string `json:"name"`
			} `json:"scope"`
			Spans []span `json:"spans"`
		} `json:"scopeSpans"`
	} `json:"resourceSpans"`
}

// export tries again, within the timeout, while the collector says that it is busy.
func (c *collector) export(ctx context.Context, spans []span) error {
	var request exportRequest
	all := &request.ResourceSpans[0]
	all.Resource.Attributes, all.ScopeSpans[0].Scope.Name, all.ScopeSpans[0].Spans = c.resource, "akm", spans
	body, err := ir.Encode(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	for pause := firstRetry; ; pause *= 2 {
		busy, err := c.post(ctx, body)
		if !busy {
			return err
		}
		if !sleep.For(ctx, pause) {
			return err
		}
	}
}

// A redirect would be followed by a GET without the spans, which could pass for a delivery.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (c *collector) post(ctx context.Context, body []byte) (busy bool, _ error) {
	var response *http.Response
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address, bytes.NewReader(body))
	if err == nil {
		request.Header = c.header
		response, err = client.Do(request)
	}
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return false, withAddress.Err
	} else if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status/100 != 2 {
		busy = slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status)
		return busy, fmt.Errorf("the collector answered %d %s", status, http.StatusText(status))
	}
	var answer struct {
		PartialSuccess struct {
			RejectedSpans json.Number
			ErrorMessage  string
		}
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) // A full success may have no body.
	if partial := answer.PartialSuccess; partial.RejectedSpans != "" && partial.RejectedSpans != "0" {
		return false, fmt.Errorf("the collector rejected %s of its spans: %.300s", partial.RejectedSpans, partial.ErrorMessage)
	}
	return false, nil
}
