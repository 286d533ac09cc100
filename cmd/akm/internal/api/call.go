package api

import (
	"context"
	"errors"
	"net/http"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
)

// call is one request.
type call struct {
	*Server
	ctx     context.Context
	writer  http.ResponseWriter
	request *http.Request
}

// reply writes a result as the command line would, or returns err.
func (c *call) reply(status int, result any, err error) error {
	if err != nil {
		return err
	}
	root, err := app.Document(result, new(true))
	if err == nil {
		c.write(status, root.JSON())
	}
	return err
}

func (c *call) write(status int, document []byte) {
	c.writer.Header().Set("Content-Type", "application/json")
	c.writer.WriteHeader(status)
	_, _ = c.writer.Write(append(document, '\n')) // A client that has gone needs no answer.
}

func (c *call) fail(err error) {
	status := statusOf(err)
	if status == http.StatusInternalServerError && c.ctx.Err() == nil {
		c.Log.Error("cannot answer a request", "route", c.request.Pattern, "error", err)
	}
	_ = c.reply(status, app.FailureOf(err), nil) // A Failure always encodes.
}

// statusError is an error whose status does not follow from its code.
type statusError struct {
	error
	status int
}

func withStatus(status int, err error) error { return statusError{err, status} }

func (e statusError) Unwrap() error { return e.error }

func statusOf(err error) int {
	if given, ok := errors.AsType[statusError](err); ok {
		return given.status
	}
	switch code := diag.CodeOf(err); code {
	case diag.AssetNotFound, diag.FileNotFound, diag.RunNotFound:
		return http.StatusNotFound
	case diag.RunStateInvalid, diag.RunLeaseHeld, diag.AlreadyExists:
		return http.StatusConflict
	case diag.NotAuthorized:
		return http.StatusForbidden
	case diag.JournalFailed, diag.Contended:
		return http.StatusServiceUnavailable
	default:
		if code != "" && code.Exit() == diag.InvalidFlagValue.Exit() {
			return http.StatusBadRequest
		}
		return http.StatusInternalServerError
	}
}
