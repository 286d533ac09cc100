package e2e_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"akm/test/mockmodel"
)

func numbers(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strconv.Itoa(i)
	}
	return "params: {items: {type: array, default: [" + strings.Join(items, ", ") + "]}}"
}

func TestAWideMapEndsWithinOneUnitOfItsCap(t *testing.T) {
	b := newBench(t)
	// A thousand input tokens cost $1.
	model := b.model(func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: "done", InputTokens: 995, OutputTokens: 1}
	})
	b.OK("config", "set", "engines.mock.concurrency", "32")
	b.workflow(numbers(40)+"\nbudget: {max_cost_usd: 2}", "each, map: {over: params.items, concurrency: 32}")
	b.Run("workflow", "run", "flow.md").WantExit(1).Want("run.usage.costUsd", "2")
	if calls := len(model.Requests()); calls != 2 {
		t.Errorf("the model was called %d times", calls)
	}
}

func TestAFailureThatEveryItemWouldMeetIsNotTolerated(t *testing.T) {
	t.Run("a bad key", func(t *testing.T) {
		b := newBench(t)
		var fixed atomic.Bool
		model := b.model(func(mockmodel.Request) mockmodel.Reply {
			if fixed.Load() {
				return mockmodel.Reply{Text: "done"}
			}
			return mockmodel.Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key"}
		})
		b.workflow(numbers(3), "each, map: {over: params.items, concurrency: 1, unit: {on_error: continue}}")
		id := b.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
		fixed.Store(true)
		b.OK("workflow", "resume", id)
		b.wantText(b.OK("workflow", "status", id).Get("workflow.steps.0.evidence.output"), `["done","done","done"]`)
		if calls := len(model.Requests()); calls != 4 {
			t.Errorf("the model was called %d times", calls)
		}
	})
	t.Run("a missing program", func(t *testing.T) {
		b := newBench(t)
		b.workflow(numbers(2), "each, map: {over: params.items, concurrency: 1, unit: {on_error: continue, exec: {command: [later]}}}")
		id := b.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
		b.Program("later", workScript)
		b.OK("workflow", "resume", id)
		b.wantLedger("start each0, end each0, start each1, end each1")
	})
}

func TestOnlyTheReplyOfABlockingAgentIsPutIntoShape(t *testing.T) {
	b := newBench(t)
	b.Program("claude", `#!/bin/sh
prompt=$(cat)
tools=all
while [ $# -gt 0 ]; do
	case $1 in --tools) tools="[$2]" ;; --tools=*) tools="[${1#*=}]" ;; esac
	shift
done
case $prompt in
*"Do pay."*) echo "paid with $tools" >> ledger; reply='I paid invoice 7.' ;;
*"I paid invoice 7."*) echo "shaped with $tools" >> ledger; reply='{\"invoice\": 7}' ;;
esac
printf '{"type":"result","subtype":"success","is_error":false,"result":"%s"}\n' "$reply"
`)
	b.workflow("", "pay, unit: {engine: claude, on_interrupt: block, output: {type: object, required: [invoice]}}")
	id := b.OK("workflow", "run", "flow.md").Get("run.id")
	b.wantLedger("paid with all, shaped with []")
	b.OK("workflow", "status", id).Want("workflow.steps.0.evidence.output", `{"invoice":7}`)
}
