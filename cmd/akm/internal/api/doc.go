// Package api is the JSON API of `akm serve`, and its webhooks. One table of routes
// makes both the handlers and the OpenAPI document.
//
// It parses requests and calls app. It may import no other front end.
package api
