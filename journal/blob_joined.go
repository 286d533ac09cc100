package journal

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
)

// Piece is a stretch of a joined blob: Text, and then the whole of the run's blob
// with the hash Blob, if that is set.
type Piece struct {
	Text []byte
	Blob string
}

// A recipe has each piece's Text and Blob, each followed by a byte that JSON never has.
const recipeSeparator = 0

// JoinBlob is PutBlob for JSON that other blobs of the run hold most of. It stores
// only the recipe, and the result is read like any other blob.
func (j *Journal) JoinBlob(ctx context.Context, run string, pieces []Piece) (hash string, err error) {
	var recipe []byte
	for _, p := range pieces {
		if bytes.IndexByte(p.Text, recipeSeparator) >= 0 {
			return "", errors.New("join a blob: a piece is not JSON")
		}
		recipe = append(append(recipe, p.Text...), recipeSeparator)
		recipe = append(append(recipe, p.Blob...), recipeSeparator)
	}
	if hash, err = j.writePieces(ctx, io.Discard, run, nil, pieces); err != nil {
		return "", err
	}
	name, err := j.PutBlob(ctx, run, recipe)
	if err != nil {
		return "", err
	}
	return hash, j.putPart(ctx, run, hash, 0, append(make([]byte, blobHeaderBytes), name...))
}

// writeJoined writes the last blob of path, which has the named recipe.
func (j *Journal) writeJoined(ctx context.Context, w io.Writer, run string, path []string, name string) error {
	hash := path[len(path)-1]
	recipe, _, err := j.storedBlob(ctx, run, name)
	if err != nil {
		return missingPiece(run, hash, err)
	}
	if slices.Contains(path[:len(path)-1], hash) {
		return damaged(run, "blob %s is a piece of itself", hash)
	}
	var pieces []Piece
	for fields := bytes.Split(recipe, []byte{recipeSeparator}); len(fields) > 1; fields = fields[2:] {
		pieces = append(pieces, Piece{fields[0], string(fields[1])})
	}
	written, err := j.writePieces(ctx, w, run, path, pieces)
	if err == nil && written != hash {
		return damaged(run, "blob %s does not match its hash", hash)
	}
	return missingPiece(run, hash, err)
}

// writePieces returns the hash of what it wrote.
func (j *Journal) writePieces(ctx context.Context, w io.Writer, run string, path []string, pieces []Piece) (hash string, err error) {
	sum := sha256.New()
	w = io.MultiWriter(sum, w)
	for _, p := range pieces {
		if _, err = w.Write(p.Text); err == nil && p.Blob != "" {
			err = j.writeBlob(ctx, w, run, append(slices.Clip(path), p.Blob))
		}
		if err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func missingPiece(run, hash string, err error) error {
	if errors.Is(err, ErrNotFound) && !errors.Is(err, ErrPruned) {
		return damaged(run, "a piece of blob %s is missing", hash)
	}
	return err
}
