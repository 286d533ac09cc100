package api

import (
	"net/http"
	"reflect"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
	"akm/ir"
)

// route is one operation: what the document says of it, and how it is served.
type route struct {
	method, path string
	// id names the operation in the document.
	id, summary string
	parameters  []parameter
	responses   []response
	// signed marks a route that takes a signature, and no token.
	signed bool
	handler
}

// handler serves a route. body is nil if it reads none.
type handler struct {
	body  reflect.Type
	serve func(*call) error
}

// taking returns a handler for a route whose body is a Body.
func taking[Body any](serve func(*call, Body) error) handler {
	return handler{reflect.TypeFor[Body](), func(c *call) error {
		data, err := c.read(maxBodyBytes)
		if err != nil {
			return err
		}
		body, err := decode[Body](data)
		if err != nil {
			return err
		}
		return serve(c, body)
	}}
}

// response is one way in which a route succeeds.
type response struct {
	status      int
	description string
	// result is the type of the document, or of each message of a stream.
	result reflect.Type
	stream bool
}

func gives[Result any](status int, description string) response {
	return response{status: status, description: description, result: reflect.TypeFor[Result]()}
}

func streams[Message any](description string) []response {
	return []response{{status: http.StatusOK, description: description, result: reflect.TypeFor[Message](), stream: true}}
}

// parameter is a part of a request other than its body, as OpenAPI describes one.
type parameter struct {
	Name        string `json:"name"`
	In          string `json:"in"`
	Description string `json:"description"`
	Required    bool   `json:"required,omitempty"`
	Schema      struct {
		Type    string   `json:"type"`
		Enum    []string `json:"enum,omitempty"`
		Default ir.JSON  `json:"default,omitempty"`
	} `json:"schema"`
}

// in returns a parameter. fallback is its default as JSON, or empty.
func in(place, name, kind, fallback, description string, values ...string) parameter {
	p := parameter{Name: name, In: place, Description: description, Required: place == "path"}
	p.Schema.Type, p.Schema.Enum, p.Schema.Default = kind, values, ir.JSON(fallback)
	return p
}

var (
	runID          = in("path", "id", "string", "", "The run's id, or at least its first 8 characters.")
	idempotencyKey = in("header", "Idempotency-Key", "string", "", "Requests with the same key and body count once. It has up to 255 bytes.")

	search    = in("query", "query", "string", "", "Only those whose ref, title or description holds each of these words.")
	ofRef     = in("query", "ref", "string", "", "Only the runs of this workflow.")
	inState   = in("query", "status", "string", "", "Only the runs in this state.", app.RunStates...)
	ofKind    = in("query", "kind", "string", `"workflow"`, "Only the runs of this kind.", "workflow", "task", "command", "agent", "all")
	since     = in("query", "since", "string", "", "Only the runs that have changed since this RFC 3339 time.")
	limit     = in("query", "limit", "integer", "100", "How many at most. 0 lists all.")
	allScopes = in("query", "allScopes", "boolean", "false", "List the runs of every project, and not only of the one that serve was started in.")
	withUnits = in("query", "units", "boolean", "false", "List every unit of every step.")

	follow      = in("query", "follow", "boolean", "true", "Go on until nothing works on the run.")
	after       = in("query", "after", "integer", "0", "Leave out the events up to this number.")
	lastEventID = in("header", "Last-Event-ID", "integer", "", "Takes the place of after, when a client reconnects.")
	ofStep      = in("query", "step", "string", "", "Only this step and those inside it, by path or id.")
	raw         = in("query", "raw", "boolean", "false", "Give an agent's events as its harness wrote them.")

	webhookName = in("path", "name", "string", "", "Its key in the config's webhooks.")
	deliveryID  = in("header", "X-GitHub-Delivery", "string", "", "Deliveries with the same id count once. Idempotency-Key may take its place.")
)

func routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	created := []response{
		gives[app.Outcome](http.StatusCreated, "The run is in the journal, and serve drives it."),
		gives[app.Outcome](http.StatusOK, "An earlier request with this key made the run."),
	}
	accepted := []response{gives[app.Outcome](http.StatusAccepted, "It is in the journal, and the run goes on.")}
	status := []response{gives[app.Status](http.StatusOK, "The run and its steps.")}
	return []route{
		{
			method: get, path: "/workflows", id: "listWorkflows", summary: "List the workflows that can be started",
			parameters: []parameter{search}, handler: handler{serve: (*call).workflows},
			responses: []response{gives[app.Startables](http.StatusOK, "Those of the registered bundles and the built-in ones, each with the schemas of its params.")},
		},
		{
			method: post, path: "/runs", id: "startRun", summary: "Start a run",
			parameters: []parameter{idempotencyKey}, handler: taking((*call).start), responses: created,
		},
		{
			method: get, path: "/runs", id: "listRuns", summary: "List runs",
			parameters: []parameter{ofRef, inState, ofKind, since, limit, allScopes}, handler: handler{serve: (*call).list},
			responses: []response{gives[app.RunList](http.StatusOK, "The most recently changed comes first.")},
		},
		{
			method: get, path: "/runs/{id}", id: "getRun", summary: "Show where a run stands",
			parameters: []parameter{runID, withUnits}, handler: handler{serve: (*call).status}, responses: status,
		},
		{
			method: post, path: "/runs/{id}/resume", id: "resumeRun", summary: "Go on with an interrupted, failed or blocked run",
			parameters: []parameter{runID}, handler: taking((*call).resume), responses: accepted,
		},
		{
			method: post, path: "/runs/{id}/fork", id: "forkRun", summary: "Start a run that reuses this one's results",
			parameters: []parameter{runID, idempotencyKey}, handler: taking((*call).fork), responses: created,
		},
		{
			method: post, path: "/runs/{id}/cancel", id: "cancelRun", summary: "Stop a run's steps, and return once they are gone",
			parameters: []parameter{runID}, handler: taking((*call).cancel), responses: status,
		},
		{
			method: post, path: "/runs/{id}/approve", id: "approveStep", summary: "Approve a step that waits for a person",
			parameters: []parameter{runID}, handler: taking(answer(true)), responses: accepted,
		},
		{
			method: post, path: "/runs/{id}/reject", id: "rejectStep", summary: "Reject a step that waits for a person",
			parameters: []parameter{runID}, handler: taking(answer(false)), responses: accepted,
		},
		{
			method: post, path: "/runs/{id}/signal", id: "signalRun", summary: "Send a signal",
			parameters: []parameter{runID, idempotencyKey}, handler: taking((*call).signal), responses: accepted,
		},
		{
			method: get, path: "/runs/{id}/events", id: "streamEvents", summary: "Stream a run's events",
			parameters: []parameter{runID, follow, after, lastEventID}, handler: handler{serve: (*call).events},
			responses: streams[view.Moment]("Each message is an event, and has its number as id."),
		},
		{
			method: get, path: "/runs/{id}/logs", id: "streamLogs", summary: "Stream what a run's steps print",
			parameters: []parameter{runID, follow, ofStep, raw}, handler: handler{serve: (*call).logs},
			responses: streams[app.LogEntry]("Each message is whole lines of one stream of one attempt, with secrets scrubbed."),
		},
		{
			method: post, path: "/webhooks/{name}", id: "deliverWebhook", summary: "Start the workflow, or send the signal, that the config names", signed: true,
			parameters: []parameter{webhookName, deliveryID, idempotencyKey}, handler: handler{reflect.TypeFor[ir.JSON](), (*call).webhook},
			responses: []response{
				gives[app.WebhookResult](http.StatusAccepted, "The run or the signal is in the journal."),
				gives[app.WebhookResult](http.StatusOK, "The delivery is a repeat or a ping, or does not meet the webhook's conditions."),
			},
		},
		{
			method: get, path: "/openapi.json", id: "getOpenAPI", summary: "Describe this API",
			handler: handler{serve: (*call).openAPI}, responses: []response{gives[ir.JSON](http.StatusOK, "This document.")},
		},
	}
}
