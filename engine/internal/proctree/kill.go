package proctree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"akm/internal/sleep"
)

// killGrace is the time between SIGTERM and SIGKILL.
const killGrace = 5 * time.Second

const maxPoll = 50 * time.Millisecond

// identity tells a process from a later one with the same pid.
type identity struct {
	pid   int
	start int64
}

// process is one that has not exited.
type process struct {
	identity
	parent, group int
}

// Kill returns once the tree has no process, but for those it may not signal,
// which the error names.
func (t *Tree) Kill() error {
	self, _ := lookup(os.Getpid())
	return (&sweep{tokens: []string{t.token}, tree: t, since: self.start}).run(context.Background())
}

// Kill is Tree.Kill for trees that another process started.
func Kill(ctx context.Context, tokens ...string) error {
	if err := (&sweep{tokens: tokens}).run(ctx); err != nil {
		return err
	}
	for _, token := range tokens {
		removeMarker(token)
	}
	return nil
}

// sweep is one round of killing: SIGTERM, a wait of killGrace, then SIGKILL.
type sweep struct {
	tokens []string
	tree   *Tree
	// since is a time before which no member started. It spares reading the
	// environment of most processes.
	since int64
	// sent holds every process found so far, with its last signal. One stays a member when the parent
	// or group through which it was found has died.
	sent map[identity]syscall.Signal
	// denied holds those that run as another user.
	denied map[identity]bool
}

func (s *sweep) run(ctx context.Context) error {
	s.sent, s.denied = map[identity]syscall.Signal{}, map[identity]bool{}
	deadline := time.Now().Add(killGrace)
	// A process that forks and exits during a scan can hide its child from that one.
	for empty := 0; empty < 2; {
		members, err := s.scan()
		if err != nil {
			return fmt.Errorf("listing processes: %w", err)
		}
		members = slices.DeleteFunc(members, func(id identity) bool { return s.denied[id] })
		if len(members) == 0 {
			empty++
			continue
		}
		empty = 0
		signal, until := syscall.SIGTERM, deadline
		if !time.Now().Before(deadline) {
			signal, until = syscall.SIGKILL, time.Now().Add(maxPoll)
		}
		for _, id := range members {
			s.send(id, signal)
		}
		if err := s.await(ctx, members, until); err != nil {
			return err
		}
	}
	var refused []error
	for id := range s.denied {
		if id.alive() {
			refused = append(refused, fmt.Errorf("process %d runs as another user and could not be stopped", id.pid))
		}
	}
	return errors.Join(refused...)
}

func (s *sweep) await(ctx context.Context, members []identity, until time.Time) error {
	for pause := 200 * time.Microsecond; time.Now().Before(until); pause = min(2*pause, maxPoll) {
		members = slices.DeleteFunc(members, func(id identity) bool { return s.denied[id] || !id.alive() })
		if len(members) == 0 {
			return nil
		}
		if !sleep.For(ctx, pause) {
			return fmt.Errorf("waiting for process %d to end: %w", members[0].pid, context.Cause(ctx))
		}
	}
	return nil
}

func (id identity) alive() bool {
	p, ok := lookup(id.pid)
	return ok && p.identity == id
}

func (s *sweep) send(id identity, signal syscall.Signal) {
	if s.sent[id] == signal {
		return
	}
	s.sent[id] = signal
	// On Linux the handle is a pidfd, so the process checked is the one signalled.
	handle, err := os.FindProcess(id.pid)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if !id.alive() {
		return
	}
	if errors.Is(handle.Signal(signal), syscall.EPERM) {
		s.denied[id] = true
	}
	// A suspended process handles SIGTERM only once it runs.
	_ = handle.Signal(syscall.SIGCONT)
}

// scan returns the live members, oldest first: a shell that saw its child die
// before it was signalled itself would go on to its next command.
func (s *sweep) scan() ([]identity, error) {
	all, err := list()
	if err != nil {
		return nil, err
	}
	var (
		self, ownGroup = os.Getpid(), syscall.Getpgrp()
		live           = map[int]bool{}
		children       = map[int][]process{}
		groups         = map[int][]process{}
		queue          []process
	)
	for _, p := range all {
		live[p.pid] = true
		children[p.parent] = append(children[p.parent], p)
		groups[p.group] = append(groups[p.group], p)
		if s.sent[p.identity] != 0 || p.start >= s.since && s.marked(p) {
			queue = append(queue, p)
		}
	}
	// A pid is not reused while its process is unreaped or its group has members.
	if t := s.tree; t != nil && t.leader != 0 && (!t.reaped.Load() || !live[t.leader]) {
		queue = append(queue, groups[t.leader]...)
	}
	members := map[identity]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if members[p.identity] || p.pid == self {
			continue
		}
		members[p.identity] = true
		queue = append(queue, children[p.pid]...)
		// A group with a live leader is taken only if that leader is a member.
		if p.group > 1 && p.group != ownGroup && (p.group == p.pid || !live[p.group]) {
			queue = append(queue, groups[p.group]...)
			delete(groups, p.group)
		}
	}
	return slices.SortedFunc(maps.Keys(members), func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.pid, b.pid))
	}), nil
}

func (s *sweep) marked(p process) bool {
	for entry := range bytes.SplitSeq(environ(p.pid), []byte{0}) {
		if tokens, ok := bytes.CutPrefix(entry, []byte(Variable+"=")); ok {
			if slices.ContainsFunc(strings.Fields(string(tokens)), func(token string) bool { return slices.Contains(s.tokens, token) }) {
				return true
			}
		}
	}
	return hasMarker(p, s.tokens)
}
