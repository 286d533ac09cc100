package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"akm/internal/diag"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// The server's refusals that are not worth a retry.
const (
	noMemory       = 10028
	noStorage      = 10047
	streamLimit    = 10027
	subjectOverlap = 10065
	notClustered   = 10074
	needsMaxBytes  = 10113
	noLimits       = 10120
)

// EnsureStreams checks the journal's streams, and creates those that are missing.
func (s *Servers) EnsureStreams(ctx context.Context, l *link.Link, replicas int) error {
	missing, used, err := s.survey(ctx, l, layout.ClusterStreams(replicas))
	if err == nil && used && len(missing) > 0 {
		// Another first client may have made them all, and written, during the survey.
		missing, _, err = s.survey(ctx, l, missing)
	}
	if err != nil {
		return err
	}
	for _, config := range missing {
		if used && slices.Contains(layout.OnDisk, config.Name) {
			return diag.Errorf(diag.JournalDamaged, "the journal at %s is damaged: its stream %s is missing, which affects every run", s.Name, config.Name).
				WithHint("Delete the other AKM_* streams, then restore a backup with `akm journal restore` or start with an empty journal.")
		}
	}
	creations, ctx := errgroup.WithContext(ctx)
	for _, config := range missing {
		creations.Go(func() error {
			return s.call(ctx, l, func(ctx context.Context, js jetstream.JetStream) error {
				_, err := js.CreateStream(ctx, config)
				return err
			})
		})
	}
	return creations.Wait()
}

// survey also reports whether any stream holds what must be kept.
func (s *Servers) survey(ctx context.Context, l *link.Link, want []jetstream.StreamConfig) (missing []jetstream.StreamConfig, used bool, err error) {
	found := make([]*jetstream.StreamInfo, len(want))
	lookups, ctx := errgroup.WithContext(ctx)
	for i, config := range want {
		lookups.Go(func() error {
			return s.call(ctx, l, func(ctx context.Context, js jetstream.JetStream) error {
				stream, err := js.Stream(ctx, config.Name)
				if err == nil {
					found[i] = stream.CachedInfo()
				} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
					return err
				}
				return nil
			})
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, false, err
	}
	for i, info := range found {
		if info == nil {
			missing = append(missing, want[i])
			continue
		}
		if err := s.compare(info.Config, want[i]); err != nil {
			return nil, false, err
		}
		used = used || info.State.Msgs > 0 && slices.Contains(layout.OnDisk, want[i].Name)
	}
	return missing, used, nil
}

// call tries a request until it works or is refused for good.
func (s *Servers) call(ctx context.Context, l *link.Link, request func(context.Context, jetstream.JetStream) error) error {
	return l.Do(ctx, func(ctx context.Context, conn *nats.Conn) error {
		js, err := jetstream.New(conn)
		if err == nil {
			err = request(ctx, js)
		}
		if err == nil {
			return nil
		}
		var code jetstream.ErrorCode
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
			code = refusal.ErrorCode
		}
		switch enabled, _ := conn.ConnectedServerJetStream(); {
		case code == jetstream.JSErrCodeJetStreamNotEnabledForAccount:
			return misconfigured("JetStream is switched off for this account at %s", s.Name).WithHint("Enable JetStream for the account.")
		case code == jetstream.JSErrCodeJetStreamNotEnabled, !enabled && errors.Is(err, nats.ErrNoResponders):
			return misconfigured("JetStream is switched off at %s", s.Name).WithHint("Add a jetstream block to the servers' configuration.")
		case code == notClustered:
			return misconfigured("the server at %s is not in a cluster, so it cannot keep replicas", s.Name).WithHint("Set AKM_JOURNAL_REPLICAS=1.")
		case slices.Contains([]jetstream.ErrorCode{noMemory, noStorage, streamLimit, subjectOverlap, needsMaxBytes, noLimits}, code):
			return misconfigured("the journal's streams cannot be created at %s: %w", s.Name, err).
				WithHint("Give akm an account of its own, with memory and file storage for seven streams of unlimited size.")
		case errors.Is(conn.LastError(), nats.ErrPermissionViolation):
			return misconfigured("the journal at %s refuses this user: %w", s.Name, conn.LastError()).
				WithHint("Let it publish and subscribe to akm.>, $JS.API.>, $JS.ACK.> and _INBOX.>.")
		}
		return err
	})
}

// compare refuses a stream that would lose or misplace what is written to it.
func (s *Servers) compare(got, want jetstream.StreamConfig) error {
	if format := got.Metadata[layout.FormatKey]; format != "" && format != want.Metadata[layout.FormatKey] {
		return diag.Errorf(diag.Incompatible, "the journal at %s has format %s, and this akm reads format %s", s.Name, format, want.Metadata[layout.FormatKey]).
			WithHint("Use the version of akm that wrote it, or a newer one.")
	}
	var faults []string
	wanted := settings(want)
	for i, setting := range settings(got) {
		if setting.value != wanted[i].value {
			faults = append(faults, fmt.Sprintf("%s is %s, not %s", setting.name, setting.value, wanted[i].value))
		}
	}
	if len(faults) > 0 {
		return misconfigured("the stream %s at %s has other settings than akm needs: %s", got.Name, s.Name, strings.Join(faults, "; ")).
			WithHint("If it is akm's, put the settings back. If it is another program's, give akm an account of its own.")
	}
	if got.Replicas < want.Replicas {
		return misconfigured("the stream %s at %s has %d replica(s), not %d", got.Name, s.Name, got.Replicas, want.Replicas).
			WithHint("Set AKM_JOURNAL_REPLICAS=%d, or add replicas to each AKM_* stream.", got.Replicas)
	}
	return nil
}

type setting struct{ name, value string }

// settings leaves out what an operator is free to choose, such as placement and compression.
func settings(c jetstream.StreamConfig) []setting {
	limit := func(n int64) string {
		if n <= 0 {
			return "unlimited"
		}
		return fmt.Sprint(n)
	}
	return []setting{
		{"subjects", fmt.Sprint(c.Subjects)},
		{"storage", c.Storage.String()},
		{"retention", c.Retention.String()},
		{"max_age", c.MaxAge.String()},
		{"max_msgs", limit(c.MaxMsgs)},
		{"max_bytes", limit(c.MaxBytes)},
		{"max_msg_size", limit(int64(c.MaxMsgSize))},
		{"max_msgs_per_subject", limit(c.MaxMsgsPerSubject)},
		{"discard", c.Discard.String()},
		{"allow_direct", fmt.Sprint(c.AllowDirect)},
		{"deny_purge", fmt.Sprint(c.DenyPurge)},
		{"no_ack", fmt.Sprint(c.NoAck)},
		{"sealed", fmt.Sprint(c.Sealed)},
		{"persist_mode", c.PersistMode.String()},
		{"republish", fmt.Sprint(c.RePublish)},
		{"subject_transform", fmt.Sprint(c.SubjectTransform)},
	}
}
