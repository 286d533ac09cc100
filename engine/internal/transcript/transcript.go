// Package transcript finds, reads, syncs and removes the files in which harnesses
// keep their conversations. What those hold is known to lowering.
package transcript

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"akm/internal/atomicfile"
	"akm/ir"
	"akm/lowering"
)

// Files returns the conversation's file, or those of its database, as far as they exist.
func Files(c ir.Conversation) []string { return matches(c, lowering.StoreOf(c.Platform).Pattern(c.ID)) }

// Find returns the conversation's own file, or "" if there is none.
func Find(c ir.Conversation) string {
	if files := Files(c); len(files) > 0 && !lowering.StoreOf(c.Platform).Database {
		return files[len(files)-1]
	}
	return ""
}

func matches(c ir.Conversation, pattern string) []string {
	if !lowering.IsConversationID(c.ID) || !filepath.IsAbs(c.Store) {
		return nil
	}
	paths, _ := fs.Glob(os.DirFS(c.Store), pattern) // The patterns are sound.
	for i := range paths {
		paths[i] = filepath.Join(c.Store, paths[i])
	}
	return paths
}

// Read gives tally the lines of a file from an offset on, and returns the offset after the
// last. It stops at a line that is unfinished, or in which a power cut has left zeros.
func Read(path string, offset int64, tally *lowering.Tally) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return offset, err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) || bytes.IndexByte(line, 0) >= 0 {
			return offset, nil
		} else if err != nil {
			return offset, err
		}
		tally.Read(line)
		offset += int64(len(line))
	}
}

// Sync puts a file on disk. With names it also syncs the directories from store down to it.
func Sync(store, path string, names bool) (err error) {
	for more := true; more && err == nil; path = filepath.Dir(path) {
		err = atomicfile.Sync(path)
		more = names && strings.HasPrefix(path, store)
	}
	return err
}

// Opening returns the opening of a new conversation, or of a branch of from, whose file is given.
// Where the harness cannot branch, it copies the file.
func Opening(platform string, from *ir.Conversation, file string) (lowering.Opening, error) {
	o, store := lowering.Opening{From: from, Transcript: file, Branch: from != nil}, lowering.StoreOf(platform)
	if !store.Copied {
		return o, nil
	}
	if o.NewID = newUUID(); from == nil {
		return o, nil
	}
	text, err := os.ReadFile(file)
	copied := filepath.Join(from.Store, store.Pattern(o.NewID))
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(copied), 0o700)); err == nil {
		err = os.WriteFile(copied, bytes.ReplaceAll(text, []byte(from.ID), []byte(o.NewID)), 0o600)
	}
	return o, err
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// deletePatience bounds a harness's own command that deletes a conversation.
const deletePatience = time.Minute

// Remove deletes a conversation. One that is gone already is no error.
func Remove(ctx context.Context, c ir.Conversation) (err error) {
	store := lowering.StoreOf(c.Platform)
	if argv := lowering.DeleteArgv(c); argv != nil && len(Files(c)) > 0 {
		ctx, cancel := context.WithTimeout(ctx, deletePatience)
		defer cancel()
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = c.Store, append(os.Environ(), store.Env(c), "PWD="+c.Store), time.Second
		// Where the conversation has files of its own, removing those is enough.
		if said, failed := cmd.CombinedOutput(); failed != nil && store.Database && !lowering.LacksHistory(string(said)) {
			err = fmt.Errorf("%s: %w: %.300s", strings.Join(argv, " "), failed, bytes.TrimSpace(said))
		}
	}
	for _, pattern := range store.Belongings(c.ID) {
		for _, path := range matches(c, pattern) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
