package web

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"akm/internal/diag"
)

const minTokenBytes, maxTokenBytes = 16, 1024

// NewToken returns a token of 128 random bits.
func NewToken() string { return rand.Text() }

// TokenFrom returns the token in a file, which it creates if there is none.
func TokenFrom(path string) (string, error) {
	const hint = "Give a file that holds only the token, or a path at which one can be created."
	data, err := readOrCreate(path)
	if err != nil {
		return "", diag.Errorf(diag.InvalidFlagValue, "--token-file: %w", err).WithHint(hint)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if len(token) < minTokenBytes || len(data) > maxTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", diag.Errorf(diag.InvalidFlagValue, "%s: a token is one line of %d to %d ASCII characters, with no space", path, minTokenBytes, maxTokenBytes).WithHint(hint)
	}
	return token, nil
}

func readOrCreate(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		return io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, err
	}
	data := []byte(NewToken() + "\n")
	_, err = file.Write(data)
	return data, errors.Join(err, file.Close())
}
