package journal

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/journal/internal/layout"
)

func TestAJoinedBlobReadsAsItsWholeAndStoresOnlyItsRecipe(t *testing.T) {
	ctx, j, run := t.Context(), newEmbedded(t).open(), NewID()
	large := noise(blobPartBytes + 1)
	piece := must(j.PutBlob(ctx, run, large))
	before := must(j.Info(ctx)).BlobBytes
	inner := must(j.JoinBlob(ctx, run, []Piece{{[]byte("["), piece}, {[]byte(","), piece}, {Text: []byte("]")}}))
	outer := must(j.JoinBlob(ctx, run, []Piece{{Blob: inner}, {Blob: inner}}))
	equal(t, must(j.Info(ctx)).BlobBytes-before < 2000, true)

	want := bytes.Repeat(slices.Concat([]byte("["), large, []byte(","), large, []byte("]")), 2)
	var written bytes.Buffer
	check(t, j.WriteBlob(ctx, &written, run, outer))
	equal(t, outer, hashOf(want))
	equal(t, bytes.Equal(written.Bytes(), want), true)
	// Whichever form was stored first stands.
	must(j.PutBlob(ctx, run, want))
	equal(t, bytes.Equal(must(j.Blob(ctx, run, outer)), want), true)
	equal(t, must(j.JoinBlob(ctx, run, []Piece{{Blob: piece}})), piece)
	equal(t, bytes.Equal(must(j.Blob(ctx, run, piece)), large), true)

	check(t, j.link.Purge(ctx, layout.Blobs, layout.BlobPart(run, piece, 0), 0))
	wantCode(t, errOf(j.Blob(ctx, run, outer)), diag.JournalDamaged, "a piece of blob "+inner+" is missing")
}

func TestAFalseRecipeIsDamage(t *testing.T) {
	ctx, j, run := t.Context(), newEmbedded(t).open(), NewID()
	for cause, recipe := range map[string]string{"does not match its hash": "other\x00\x00", "a piece of itself": "\x00SELF\x00"} {
		hash := hashOf([]byte(cause))
		name := must(j.PutBlob(ctx, run, []byte(strings.Replace(recipe, "SELF", hash, 1))))
		check(t, j.putPart(ctx, run, hash, 0, append(make([]byte, blobHeaderBytes), name...)))
		wantCode(t, errOf(j.Blob(ctx, run, hash)), diag.JournalDamaged, cause)
	}
}
