package rig

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"sync/atomic"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// model answers by the prompt alone, so every run of a flow gets the same
// replies. It writes a draft until it has feedback, and as judge rejects drafts.
type model struct {
	// spoil, if set, changes the next reply.
	spoil atomic.Pointer[func(*mockmodel.Reply)]
}

var (
	// preamble finds the run, all that follows it, and the unit of the last message.
	preamble = regexp.MustCompile(`(?s)Run: (\S+)\n(.*Unit: (\S+)\n.*)`)
	retry    = regexp.MustCompile(`~r\d+`)
)

func (r *Rig) serveModel() {
	server := mockmodel.Start(r.tb, func(request mockmodel.Request) (reply mockmodel.Reply) {
		if found := preamble.FindStringSubmatch(retry.ReplaceAllString(request.User, "")); found != nil {
			r.note(entry{called, found[1], found[3], 0})
			reply.Text = fmt.Sprint(found[3], " ", crc32.ChecksumIEEE([]byte(found[2])))
			if !strings.Contains(request.User, "## Gate feedback") {
				reply.Text += " draft"
			}
		} else {
			reply.Text = fmt.Sprintf(`{"complete": %t, "missing": [], "feedback": "Finish it."}`, !strings.Contains(request.User, "draft"))
		}
		if spoil := r.model.spoil.Swap(nil); spoil != nil {
			(*spoil)(&reply)
		}
		return reply
	})
	r.Write(e2e.ConfigFile, fmt.Sprintf(`{
		"engines": {"mock": {"kind": "llm", "endpoint": %q, "model": "mock", "concurrency": 4},
			"agent": {"kind": "agent", "platform": "claude", "bin": "step", "args": ["60", "agent"]},
			"editor": {"kind": "agent", "platform": "claude", "bin": "step", "args": ["20", "agent", "edits"]}},
		"defaults": {"engine": "mock"}, "workflow": {"judgeEngine": "mock"}}`, server.Endpoint()))
}
