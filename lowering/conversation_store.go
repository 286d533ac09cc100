package lowering

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"akm/ir"
)

// Store is how a harness keeps its conversations on disk.
type Store struct {
	// The directory is variable's value with inside, or else home under HOME.
	variable, inside, home string
	// pattern matches a conversation's file in that directory, given its id.
	pattern string
	// extras match what else belongs to the conversation.
	extras []string
	// record reads a line of the file. It is nil for a database.
	record func(line []byte) transcriptRecord

	// Database means that all conversations are in the files of one pattern, which
	// only the harness can read, and that each is tied to its directory.
	Database bool
	// Copied means that akm names each conversation, and branches one by copying its file.
	Copied bool
	// Linked means that a branch's file refers to the history and does not repeat it.
	Linked bool
}

var openCodeStore = Store{variable: "XDG_DATA_HOME", inside: "opencode", home: ".local/share/opencode", pattern: "opencode*.db*%.0s", Database: true}

var stores = map[string]Store{
	"claude": {
		variable: "CLAUDE_CONFIG_DIR", home: ".claude", pattern: "projects/*/%s.jsonl", extras: []string{"projects/*/%s"}, record: readRecord(claudeRecord),
	},
	"codex": {variable: "CODEX_HOME", home: ".codex", pattern: "sessions/*/*/*/rollout-*-%s.jsonl", record: readRecord(codexRecord), Linked: true},
	"copilot": {
		variable: "COPILOT_HOME", home: ".copilot", pattern: "session-state/%s/events.jsonl", extras: []string{"session-state/%s"},
		record: readRecord(copilotRecord), Copied: true,
	},
	"gemini":       {variable: "GEMINI_CLI_HOME", inside: ".gemini", home: ".gemini", pattern: "tmp/*/chats/session-*-%.8s.jsonl", record: readRecord(geminiRecord)},
	"opencode":     openCodeStore,
	"opencode-sdk": openCodeStore,
	"pi":           {variable: "PI_CODING_AGENT_DIR", home: ".pi/agent", pattern: "sessions/*/*_%s.jsonl", record: readRecord(piRecord)},
}

// StoreOf returns the store of a platform that has conversations.
func StoreOf(platform string) Store { return stores[platform] }

// Dir returns the store's directory for a harness with the given environment.
func (s Store) Dir(env map[string]string) string {
	if dir := env[s.variable]; dir != "" {
		return filepath.Join(dir, s.inside)
	}
	return filepath.Join(env["HOME"], s.home)
}

// Pattern matches the file of a conversation, or the files of a database, in Dir.
func (s Store) Pattern(id string) string { return fmt.Sprintf(s.pattern, id) }

// Belongings returns the patterns of all in Dir that is only this conversation's.
func (s Store) Belongings(id string) (patterns []string) {
	if s.Database {
		return nil
	}
	for _, pattern := range append([]string{s.pattern}, s.extras...) {
		patterns = append(patterns, fmt.Sprintf(pattern, id))
	}
	return patterns
}

// ExportArgv returns the command that prints a conversation of a Database, for ExportedReplies.
func ExportArgv(c ir.Conversation) []string {
	if openCodeMajor(c.Version) < 2 {
		return slices.Concat(ownProgram(c), []string{"export", c.ID})
	}
	return slices.Concat(ownProgram(c), []string{"session", "export", "--standalone", c.ID})
}

// DeleteArgv returns the command that has a harness forget a conversation which is
// not only in files of its own, or nil.
func DeleteArgv(c ir.Conversation) []string {
	switch {
	case c.Platform == "codex":
		return slices.Concat(ownProgram(c), []string{"delete", "--force", c.ID})
	case !stores[c.Platform].Database:
		return nil
	case openCodeMajor(c.Version) < 2:
		return slices.Concat(ownProgram(c), []string{"session", "delete", c.ID})
	default:
		return slices.Concat(ownProgram(c), []string{"session", "delete", "--standalone", c.ID})
	}
}

// Env returns the variable that points a harness at the store that has c.
func (s Store) Env(c ir.Conversation) string {
	if s.inside != "" {
		return s.variable + "=" + filepath.Dir(c.Store)
	}
	return s.variable + "=" + c.Store
}

// ownProgram cuts the engine's args at the first that is meant for its unattended subcommand.
// What is left may be a launcher's, as in "npx opencode-ai".
func ownProgram(c ir.Conversation) []string {
	if i := slices.IndexFunc(c.Program[1:], func(arg string) bool {
		return arg == "exec" || arg == "run" || arg == "serve" || arg != "-y" && cmp.Or(arg, "-")[0] == '-'
	}); i >= 0 {
		return c.Program[:i+1]
	}
	return c.Program
}

// ExportedReplies counts the model's finished replies in what ExportArgv printed, and says when the
// last prompt came, in Unix milliseconds.
func ExportedReplies(export []byte) (n int, promptedAt int64) {
	type message struct {
		Role, Type, Finish string
		Time               struct{ Created int64 }
	}
	var session struct {
		// Version 1 has the message's fields under "info".
		Messages []struct {
			message
			Info message
		}
	}
	_ = json.Unmarshal(export, &session) // What cannot be read has none.
	for _, m := range session.Messages {
		if m := cmp.Or(m.Info, m.message); m.Role == "user" || m.Type == "user" {
			promptedAt = max(promptedAt, m.Time.Created)
		} else if m.Finish != "" && m.Finish != "error" {
			n++
		}
	}
	return n, promptedAt
}
