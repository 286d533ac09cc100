package ir

// Conversation is the history of an agent's turns, which its harness keeps.
type Conversation struct {
	// ID is the harness's own name for it.
	ID       string `json:"id"`
	Platform string `json:"platform"`
	// Dir is where the agent worked, and Store the directory that has the harness's transcripts.
	Dir   string `json:"dir"`
	Store string `json:"store"`
	// Program is the start of the harness's argv, and Version what that printed of its version, if it was asked.
	Program []string `json:"program"`
	Version string   `json:"version,omitempty"`
	// From is the conversation that the attempt took up: this one, or the one that it
	// is a branch of. It is empty if the attempt began a new one.
	From string `json:"from,omitempty"`
	// Replies counts those of the model that are known to be on disk. The first
	// Inherited of them came before the unit's own prompt.
	Replies   int `json:"replies,omitempty"`
	Inherited int `json:"inherited,omitempty"`
	// Bytes is how much of its transcript is known to be on disk, if it has one of its own.
	Bytes int64 `json:"bytes,omitempty"`
	// SavedAt is when the last of those replies was synced, in Unix milliseconds.
	SavedAt int64 `json:"savedAt,omitempty"`
}

// Exchange is a prompt, and the reply to it, which is empty if none came.
type Exchange struct{ Prompt, Reply string }
