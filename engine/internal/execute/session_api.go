package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"akm/lowering"
)

// sessionAPI is the calls in which the two versions of OpenCode's server differ.
// In both, a GET of a session's path gives its record, and a POST to its fork a branch.
type sessionAPI interface {
	path(id string) string
	create(ctx context.Context, session *lowering.Session) (record []byte, err error)
	// send returns once the agent has done with the message.
	send(ctx context.Context, path string, session *lowering.Session) (lowering.Capture, error)
	abort(ctx context.Context, path string) error
	// pending lists the requests of all sessions in the attempt's directory.
	pending(ctx context.Context) []approval
	refuse(ctx context.Context, request approval)
}

const refusalMessage = `"message":"This run is unattended, so nobody can approve that. Go on without it."`

type sessionRecord struct{ ID, ParentID string }

// readSession returns the zero record for what is none. Version 2 wraps it in "data".
func readSession(reply []byte) sessionRecord {
	var record struct {
		sessionRecord
		Data sessionRecord
	}
	_ = json.Unmarshal(reply, &record)
	return cmp.Or(record.sessionRecord, record.Data)
}

func sessionID(reply []byte, err error) (string, error) {
	id := readSession(reply).ID
	if err == nil && id == "" {
		err = fmt.Errorf("the server's reply is not a session: %.200s", reply)
	}
	return id, err
}

type api1 struct {
	attempt *attempt
	server  *server
}

func (api1) path(id string) string { return "/session/" + url.PathEscape(id) }

func (v api1) create(ctx context.Context, _ *lowering.Session) ([]byte, error) {
	return v.attempt.call(ctx, v.server, http.MethodPost, "/session", `{"title":"akm"}`)
}

func (v api1) send(ctx context.Context, path string, session *lowering.Session) (lowering.Capture, error) {
	request, err := v.attempt.serverRequest(ctx, v.server, http.MethodPost, path+"/message", session.Body)
	if err != nil {
		return lowering.Capture{}, err
	}
	return v.attempt.exchange(request)
}

func (v api1) abort(ctx context.Context, path string) error {
	_, err := v.attempt.call(ctx, v.server, http.MethodPost, path+"/abort", "{}")
	return err
}

func (v api1) pending(ctx context.Context) (requests []approval) {
	list, _ := v.attempt.call(ctx, v.server, http.MethodGet, "/permission", "")
	_ = json.Unmarshal(list, &requests)
	return requests
}

func (v api1) refuse(ctx context.Context, request approval) {
	_, _ = v.attempt.call(ctx, v.server, http.MethodPost, "/permission/"+url.PathEscape(request.ID)+"/reply", `{"reply":"reject",`+refusalMessage+`}`)
}

type api2 api1

func (api2) path(id string) string { return "/api/session/" + url.PathEscape(id) }

func (v api2) create(ctx context.Context, session *lowering.Session) ([]byte, error) {
	return v.attempt.call(ctx, v.server, http.MethodPost, "/api/session", session.Create)
}

// latestMessages is enough for an answer that OpenCode had the model give in several parts.
const latestMessages = "20"

func (v api2) send(ctx context.Context, path string, session *lowering.Session) (_ lowering.Capture, err error) {
	experimental := "/api/experimental" + path[len("/api"):]
	if session.Instructions != "" {
		_, err = v.attempt.call(ctx, v.server, http.MethodPut, experimental+"/instructions/entries/persona", session.Instructions)
	} else if session.Branch {
		// It may have no persona to take away.
		_, _ = v.attempt.call(ctx, v.server, http.MethodDelete, experimental+"/instructions/entries/persona", "")
	}
	if err == nil {
		_, err = v.attempt.call(ctx, v.server, http.MethodPost, path+"/prompt", session.Body)
	}
	if err == nil {
		_, err = v.attempt.call(ctx, v.server, http.MethodPost, experimental+"/wait", "")
	}
	if err != nil {
		return lowering.Capture{}, fmt.Errorf("prompting the OpenCode session: %w", err)
	}
	request, err := v.attempt.serverRequest(ctx, v.server, http.MethodGet, path+"/message?order=desc&limit="+latestMessages, "")
	if err != nil {
		return lowering.Capture{}, err
	}
	return v.attempt.exchange(request)
}

func (v api2) abort(ctx context.Context, path string) error {
	_, err := v.attempt.call(ctx, v.server, http.MethodPost, path+"/interrupt", "")
	return err
}

func (v api2) pending(ctx context.Context) []approval {
	var list struct{ Data []approval }
	reply, _ := v.attempt.call(ctx, v.server, http.MethodGet, "/api/permission/request?"+url.Values{"location[directory]": {v.attempt.dir}}.Encode(), "")
	_ = json.Unmarshal(reply, &list)
	return list.Data
}

func (v api2) refuse(ctx context.Context, request approval) {
	path := v.path(request.SessionID) + "/permission/" + url.PathEscape(request.ID) + "/reply"
	_, _ = v.attempt.call(ctx, v.server, http.MethodPost, path, `{"decision":"reject",`+refusalMessage+`}`)
}
