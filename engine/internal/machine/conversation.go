package machine

import (
	"slices"

	"akm/ir"
)

// Thread is a conversation as an attempt left it.
type Thread struct {
	// Conversation is nil unless a harness keeps it.
	Conversation *ir.Conversation `json:"conversation,omitempty"`
	// Exchanges are what the journal has of it, oldest first.
	Exchanges []Exchange `json:"exchanges,omitempty"`
}

// Exchange is an attempt's request as it was sent, and its output.
type Exchange struct {
	Sent  Value `json:"sent"`
	Reply Value `json:"reply,omitzero"`
}

// FollowUp is why an attempt goes on in the conversation of an earlier one.
type FollowUp string

// The follow-ups.
const (
	AfterInterruption FollowUp = "interruption"
	AfterMisfit       FollowUp = "correction"
	AfterRejection    FollowUp = "feedback"
)

// lead is what an attempt goes on from. It is settled when the attempt is claimed.
type lead struct {
	// Follows is the attempt whose conversation it adds to, for the reason in Why.
	Follows *Attempt
	Why     FollowUp
	// session is the unit whose conversation it branches, if it follows none or cannot.
	session *Unit
}

// ConversationSaved says which conversation a running agent is in, and how much of that is on disk.
type ConversationSaved struct {
	Attempt      int             `json:"attempt"`
	Conversation ir.Conversation `json:"conversation"`
}

func (e *ConversationSaved) apply(s *State) error {
	return s.onAttempt(e.Attempt, func(a *Attempt) bool {
		if a.Conversation == nil || a.Conversation.ID != e.Conversation.ID {
			s.conversations = append(s.conversations, e.Conversation)
		}
		a.Conversation = &e.Conversation
		return a.Worker != nil
	})
}

func (e *ConversationSaved) describe(s *State) Description {
	return s.about(e.Attempt, "saved conversation "+e.Conversation.ID)
}

// Conversations returns, by id, those that the run's agents were in, and if asked those that it has from its parent.
func (s *State) Conversations(inherited bool) map[string]ir.Conversation {
	all := map[string]ir.Conversation{}
	for _, c := range s.conversations {
		all[c.ID] = c
	}
	if inherited && s.Parent != nil {
		for _, reusable := range s.Parent.Steps {
			if t := reusable.Thread; t != nil && t.Conversation != nil {
				all[t.Conversation.ID] = *t.Conversation
			}
		}
	}
	return all
}

// leadOf returns what a claimed attempt goes on from.
func (s *State) leadOf(a *Attempt) lead {
	u := a.Unit
	if a.Spec().Request.Engine == nil || a.reshapes {
		return lead{}
	}
	l := lead{session: u.sessionUnit()}
	for _, earlier := range slices.Backward(u.Attempts[:len(u.Attempts)-1]) {
		misfit := earlier.Ended != nil && earlier.Ended == u.corrected
		switch {
		case !earlier.began():
		case misfit && s.mayFollow(a, earlier):
			l.Follows, l.Why = earlier, AfterMisfit
			return l
		case !a.Spec().IsAgent():
			// A failed call has left nothing behind.
		case !earlier.cutShort() || a.Spec().RestartOnInterrupt:
			return l
		case earlier.Conversation != nil && s.mayFollow(a, earlier):
			l.Follows, l.Why = earlier, AfterInterruption
			return l
		}
	}
	if before := u.before(); before != nil && u.Step.Start.Feedback != "" {
		if last := before.spoke(); last != nil && last.Ended != nil && last.Ended.Failure == "" && s.mayFollow(a, last) {
			l.Follows, l.Why = last, AfterRejection
		} else if before.thread != nil {
			l.session = before // The conversation is that of the fork's parent, which may still add to it.
		}
	}
	return l
}

// mayFollow reports whether a can add to the conversation of an earlier attempt. In a copy
// of a store it cannot, since the original may have added to it too.
func (s *State) mayFollow(a, earlier *Attempt) bool {
	if a.Spec().Request.Engine.Platform != earlier.Spec().Request.Engine.Platform {
		return false
	} else if !a.Spec().IsAgent() {
		return !earlier.Sent.IsZero()
	}
	moved := a.Worker.Site != "" && a.Worker.Machine != earlier.Worker.Machine
	return earlier.Conversation != nil && !moved && !s.Copied(earlier)
}

// Repeats reports whether the attempt is an agent's, after one of its unit that may have changed something.
func (a *Attempt) Repeats() bool {
	return a.Spec().IsAgent() && slices.ContainsFunc(a.Unit.Attempts, func(earlier *Attempt) bool {
		report := earlier.Ended
		idle := report != nil && (report.Files != nil && !report.Files.Changed || report.unavailable() && earlier.Usage.Tokens() == nil)
		return earlier.Number < a.Number && earlier.began() && !idle
	})
}

// Works reports whether the attempt does its step's work, and does not judge or reshape it.
func (a *Attempt) Works() bool { return !a.Unit.IsJudge() && !a.reshapes }

func (a *Attempt) began() bool { return a.Worker != nil && !a.Unstarted }

// cutShort reports whether a closed attempt ended for a reason that says nothing of its work.
func (a *Attempt) cutShort() bool {
	report := a.Ended
	return report == nil || report.Down || report.Systemic && report.Failure == ir.ReasonSpawnFailed ||
		slices.Contains([]ir.Reason{ir.ReasonAborted, ir.ReasonRateLimit, ir.ReasonQuota, ir.ReasonAuth, ir.ReasonCheckout}, report.Failure)
}

// Interruption tells an agent what cut short the attempt that this one follows. It is empty if nothing did.
func (a *Attempt) Interruption() string {
	if a.Why != AfterInterruption {
		return ""
	}
	switch report := a.Follows.Ended; {
	case report == nil:
		return "a crash"
	case report.Failure == ir.ReasonAborted:
		return "a request to stop"
	case report.Failure == ir.ReasonRateLimit, report.Failure == ir.ReasonQuota:
		return "a usage limit"
	default:
		return "a failure to reach the model"
	}
}

// before returns the unit that did the same work in the step's previous loop, or nil.
func (u *Unit) before() *Unit {
	if previous := u.Step.previous; !u.IsJudge() && u.Index < len(previous) {
		return previous[u.Index]
	}
	return nil
}

// spoke returns the unit's latest attempt that did its work, or nil.
func (u *Unit) spoke() *Attempt {
	for _, a := range slices.Backward(u.Attempts) {
		if !a.reshapes && !a.Sent.IsZero() {
			return a
		}
	}
	return nil
}

// sessionUnit returns the unit whose conversation this one branches, or nil.
func (u *Unit) sessionUnit() *Unit {
	id, st := u.Spec().Session, u.Step
	if id == "" {
		return nil
	} else if id != st.Spec.ID {
		return conversant(st.Frame.find(id))
	}
	for f := st.Frame; f.Unit != nil; f = f.Unit.Step.Frame {
		// The rounds before this one come first, and then the pass that a gate rejected.
		owner, passes := f.Unit.Step, []*Unit{f.Unit.before()}
		if owner.Spec.Kind() == ir.LoopStep {
			if passes = owner.Units[:f.Unit.Index]; len(passes) == 0 {
				passes = owner.previous
			}
		}
		for _, pass := range slices.Backward(passes) {
			if pass == nil {
				continue
			} else if found := conversant(pass.Frame.own(id)); found != nil {
				return found
			}
		}
		if owner.Spec.Kind() == ir.MapStep || owner.Spec.Callee() != nil {
			break
		}
	}
	return nil
}

// conversant returns the one unit of a step, if it has said anything.
func conversant(st *Step, exact bool) *Unit {
	if !exact || len(st.Units) != 1 || st.Units[0].spoke() == nil && st.Units[0].thread == nil {
		return nil
	}
	return st.Units[0]
}

// Thread returns the conversation of a step of one unit, or nil if it has had none.
func (st *Step) Thread() *Thread { return conversant(st, true).Thread() }

// Thread returns the unit's conversation as it stands. A nil unit has none.
func (u *Unit) Thread() *Thread {
	if u == nil {
		return nil
	} else if a := u.spoke(); a != nil {
		return a.Thread()
	}
	return u.thread
}

// Thread returns the conversation as the attempt left it.
func (a *Attempt) Thread() *Thread {
	var newest []Exchange
	var inherited *Thread
	for at := a; at != nil; at, inherited = at.predecessor() {
		exchange := Exchange{Sent: at.Sent}
		if at.Ended != nil {
			exchange.Reply = at.Ended.Output
		}
		if !at.Sent.IsZero() {
			newest = append(newest, exchange)
		}
	}
	if slices.Reverse(newest); inherited != nil {
		newest = slices.Concat(inherited.Exchanges, newest)
	}
	return &Thread{a.Conversation, newest}
}

// predecessor returns the attempt that this one really went on from, or else the thread
// from a fork's parent. An agent that could take up neither was told all in its prompt.
func (a *Attempt) predecessor() (*Attempt, *Thread) {
	tookUp := func(c *ir.Conversation) bool {
		return !a.Spec().IsAgent() || c != nil && a.Conversation != nil && a.Conversation.From == c.ID
	}
	if a.Follows != nil && tookUp(a.Follows.Conversation) {
		return a.Follows, nil
	} else if a.session == nil {
		return nil, nil
	}
	if earlier := a.session.spoke(); earlier != nil && tookUp(earlier.Conversation) {
		return earlier, nil
	} else if t := a.session.thread; t != nil && tookUp(t.Conversation) {
		return nil, t
	}
	return nil, nil
}

// TookUp returns the attempt whose conversation this one went on in, or branched, or nil.
func (a *Attempt) TookUp() *Attempt {
	earlier, _ := a.predecessor()
	return earlier
}

// Session returns the conversation that the attempt's unit branches, or nil.
func (a *Attempt) Session() *Thread { return a.session.Thread() }
