package app

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

const (
	keysTable = "request-keys"
	// keyLifetime is how long the key of a request is remembered, at least.
	keyLifetime = 7 * 24 * time.Hour
)

// keyedRequest ties a request's key to its run. It is stored before the run is
// touched, and a repeat that finds the work undone does it.
type keyedRequest struct {
	// Run is empty until the key is bound.
	Run string `json:"run"`
	// Hash is that of the request.
	Hash string    `json:"hash"`
	At   time.Time `json:"at"`

	table      journal.Table
	group, key string
}

// lookUpKey refuses a key that was used for another request. An empty key is never stored.
func (s *Serving) lookUpKey(ctx context.Context, key string, request any) (*keyedRequest, error) {
	k := &keyedRequest{table: s.app.Engine.Journal().Table(keysTable), group: string(s.Trigger), key: key}
	if key == "" {
		return k, nil
	}
	encoded, err := ir.Encode(request)
	if k.Hash = ir.Hash(encoded); err != nil {
		return nil, err
	}
	row, err := k.table.Get(ctx, k.group, key)
	if err == nil && row.Seq != 0 {
		err = k.adopt(row)
	}
	return k, err
}

func (k *keyedRequest) adopt(earlier journal.Row) error {
	own := k.Hash
	if err := json.Unmarshal(earlier.Data, k); err != nil || k.Hash == own {
		return err
	}
	return diag.Errorf(diag.AlreadyExists, "the key %.200q was used for a different request, about run %s", k.key, k.Run).WithHint("Give each request a key of its own.")
}

// bind sets Run to run, unless an earlier request has set it.
func (k *keyedRequest) bind(ctx context.Context, run string) error {
	if k.Run != "" {
		return nil
	}
	if k.Run, k.At = run, time.Now(); k.key == "" {
		return nil
	}
	data, _ := json.Marshal(k) // Its fields always encode.
	row, err := k.table.Put(ctx, k.group, k.key, 0, data)
	if errors.Is(err, journal.ErrFenced) {
		return k.adopt(row)
	}
	return err
}

// ForgetOldKeys deletes the keys of the requests that are over a week old. a has an open Engine.
func (a *App) ForgetOldKeys(ctx context.Context) error {
	return a.Engine.Journal().Table(keysTable).DeleteIf(ctx, func(row journal.Row) (bool, error) {
		var request keyedRequest
		err := json.Unmarshal(row.Data, &request)
		return time.Since(request.At) > keyLifetime, err
	})
}
