package api

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
	"akm/ir"
)

// document has the parts of OpenAPI 3.1 that describe this API.
type document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"info"`
	// Paths has the operations by path, then by method.
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes map[string]securityScheme     `json:"securitySchemes"`
	} `json:"components"`
}

type operation struct {
	ID          string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Security    []map[string][]string `json:"security"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	RequestBody *payload              `json:"requestBody,omitempty"`
	Responses   map[string]payload    `json:"responses"`
}

// payload is the body of a request or a response.
type payload struct {
	Description string           `json:"description,omitempty"`
	Required    bool             `json:"required,omitempty"`
	Content     map[string]media `json:"content"`
}

type media struct {
	Schema *jsonschema.Schema `json:"schema"`
	// Message describes the data of each message of a stream, for which OpenAPI 3.1 has no field.
	Message *jsonschema.Schema `json:"x-message-schema,omitempty"`
}

type securityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme,omitempty"`
	In          string `json:"in,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description"`
}

func (c *call) openAPI() error {
	described, err := describe()
	if err != nil {
		return err
	}
	data, err := ir.Encode(described)
	if err == nil {
		c.write(http.StatusOK, data)
	}
	return err
}

const streamEnd = ` A last message of the type "end" has the Run, or one of the type "error" a Failure.`

func describe() (*document, error) {
	d := &document{OpenAPI: "3.1.0", Paths: map[string]map[string]operation{}}
	d.Info.Title, d.Info.Version = "akm", "1"
	d.Components.SecuritySchemes = map[string]securityScheme{
		"token":     {Type: "http", Scheme: "bearer", Description: "The token of akm serve."},
		"signature": {Type: "apiKey", In: "header", Name: signatureHeader, Description: `"sha256=" and, in hex, the HMAC-SHA256 of the body under the webhook's secret.`},
	}
	types := newSchemas()
	for _, part := range []reflect.Type{reflect.TypeFor[ir.Usage](), reflect.TypeFor[view.Run](), reflect.TypeFor[view.Step]()} {
		types.ofResult(part, false)
	}
	asJSON := func(schema *jsonschema.Schema) map[string]media {
		return map[string]media{"application/json": {Schema: schema}}
	}
	failure := payload{Description: "An error, with the code that the command line gives it.", Content: asJSON(types.ofResult(reflect.TypeFor[app.Failure](), false))}
	for _, r := range routes() {
		op := operation{ID: r.id, Summary: r.summary, Parameters: r.parameters, Responses: map[string]payload{"default": failure}}
		if op.Security = []map[string][]string{{"token": {}}}; r.signed {
			op.Security = []map[string][]string{{"signature": {}}}
		}
		if r.body != nil {
			schema := types.infer(r.body)
			op.RequestBody = &payload{Required: len(schema.Required) > 0, Content: asJSON(schema)}
		}
		for _, response := range r.responses {
			schema := types.ofResult(response.result, !response.stream)
			described := payload{Description: response.description, Content: asJSON(schema)}
			if response.stream {
				described.Description += streamEnd
				described.Content = map[string]media{"text/event-stream": {&jsonschema.Schema{Type: "string"}, schema}}
			}
			op.Responses[strconv.Itoa(response.status)] = described
		}
		if d.Paths[base+r.path] == nil {
			d.Paths[base+r.path] = map[string]operation{}
		}
		d.Paths[base+r.path][strings.ToLower(r.method)] = op
	}
	d.Components.Schemas = types.named
	return d, types.err
}

// schemas derives schemas from the types that the handlers use. It keeps its first error.
type schemas struct {
	named map[string]*jsonschema.Schema
	// known has what stands for a type inside another.
	known map[reflect.Type]*jsonschema.Schema
	err   error
}

func newSchemas() *schemas {
	return &schemas{named: map[string]*jsonschema.Schema{}, known: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[ir.JSON]():   {Description: "Any JSON value."},
		reflect.TypeFor[time.Time](): {Type: "string", Format: "date-time"},
	}}
}

func (s *schemas) infer(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: s.known})
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("describing %s: %w", t, err)
	}
	if err != nil {
		return new(jsonschema.Schema)
	}
	return schema
}

// ofResult names a type among the components, and refers to it. A whole result has "ok" too.
func (s *schemas) ofResult(t reflect.Type, whole bool) *jsonschema.Schema {
	if s.known[t] != nil {
		return s.known[t]
	}
	schema := s.infer(t)
	if allowMore(schema); whole && schema.Properties != nil {
		schema.Properties["ok"] = &jsonschema.Schema{Type: "boolean"}
		schema.Required, schema.PropertyOrder = append(schema.Required, "ok"), slices.Insert(schema.PropertyOrder, 0, "ok")
	}
	s.named[t.Name()], s.known[t] = schema, &jsonschema.Schema{Ref: "#/components/schemas/" + t.Name()}
	return s.known[t]
}

// allowMore keeps a client that checks results working when a later release adds a member.
func allowMore(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if schema.Properties != nil {
		schema.AdditionalProperties = nil
	}
	allowMore(schema.Items)
	allowMore(schema.AdditionalProperties)
	for _, property := range schema.Properties {
		allowMore(property)
	}
}
