package worker

import (
	"encoding/json"
	"errors"
	"fmt"

	"akm/engine/internal/execute"
	"akm/engine/internal/machine"
	"akm/ir"
)

// loadThread reads the texts of a conversation's exchanges.
func loadThread(t *machine.Thread, blobs machine.Blobs) (*execute.Thread, error) {
	if t == nil {
		return nil, nil
	}
	loaded := &execute.Thread{Conversation: t.Conversation}
	for _, stored := range t.Exchanges {
		var exchange ir.Exchange
		sent, sentErr := stored.Sent.Load(blobs)
		reply, replyErr := stored.Reply.Load(blobs)
		if err := errors.Join(sentErr, replyErr, json.Unmarshal(sent, &exchange)); err != nil {
			return nil, fmt.Errorf("reading the conversation so far: %w", err)
		}
		// A reply that has a schema is stored as its value.
		if json.Unmarshal(reply, &exchange.Reply) != nil {
			exchange.Reply = string(reply)
		}
		loaded.Exchanges = append(loaded.Exchanges, exchange)
	}
	return loaded, nil
}
