// Package parity computes the redundancy from which a file's damaged pages are
// rebuilt. It imports nothing of akm.
//
// Each page has a checksum, which tells which pages are bad. Pages are dealt in
// turn into stripes, and the XOR of a stripe rebuilds any one of its pages.
// Neighbours are in different stripes, so a row of bad pages is rebuilt too.
package parity

import (
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

const (
	pageBytes = 4096
	// stripePages sets the cost, a 32nd of the file.
	stripePages = 32
	// minStripes covers 4 KiB of damage that lies across two pages.
	minStripes = 2
	sumBytes   = 4
	// fixedBytes is the content's size (8) and the label's length (4).
	fixedBytes = 12
)

// ErrDamaged means that the parity is damaged itself.
var ErrDamaged = errors.New("the parity is damaged")

var order = binary.LittleEndian

// Head can be read without the rest.
type Head struct {
	// Size is that of the content.
	Size int
	// Label is the caller's description of the content.
	Label []byte
}

// Parity is the redundancy of some content. It is stored as the head, the head's
// checksum, each page's checksum, each stripe's XOR, and the checksum of it all.
type Parity struct {
	Head
	sums, stripes []byte
}

func shape(size int) (pages, stripes, stripeBytes int) {
	pages = (size + pageBytes - 1) / pageBytes
	return pages, min(pages, max(minStripes, (pages+stripePages-1)/stripePages)), min(size, pageBytes)
}

func page(content []byte, i int) []byte {
	return content[i*pageBytes : min(len(content), (i+1)*pageBytes)]
}

func appendSum(b []byte) []byte { return order.AppendUint32(b, crc32.ChecksumIEEE(b)) }

func endsWithSum(b []byte) bool {
	end := len(b) - sumBytes
	return end >= fixedBytes && crc32.ChecksumIEEE(b[:end]) == order.Uint32(b[end:])
}

// Encode returns the stored form of content's parity.
func Encode(content, label []byte) []byte {
	pages, stripes, stripeBytes := shape(len(content))
	out := order.AppendUint32(order.AppendUint64(nil, uint64(len(content))), uint32(len(label)))
	out = appendSum(append(out, label...))
	xors := make([]byte, stripes*stripeBytes)
	for i := range pages {
		out = order.AppendUint32(out, crc32.ChecksumIEEE(page(content, i)))
		stripe := page(xors, i%stripes)
		subtle.XORBytes(stripe, stripe, page(content, i))
	}
	return appendSum(append(out, xors...))
}

func headBytes(stored []byte) int { return fixedBytes + int(order.Uint32(stored[8:])) + sumBytes }

func decodeHead(head []byte) Head {
	return Head{Size: int(order.Uint64(head)), Label: head[fixedBytes : len(head)-sumBytes]}
}

// Read reads a file that holds what Encode returned.
func Read(path string) (Parity, error) {
	stored, err := os.ReadFile(path)
	if err != nil {
		return Parity{}, err
	}
	if !endsWithSum(stored) || headBytes(stored) > len(stored)-sumBytes {
		return Parity{}, ErrDamaged
	}
	head, body := decodeHead(stored[:headBytes(stored)]), stored[headBytes(stored):len(stored)-sumBytes]
	pages, stripes, stripeBytes := shape(head.Size)
	if len(body) != pages*sumBytes+stripes*stripeBytes {
		return Parity{}, ErrDamaged
	}
	return Parity{head, body[:pages*sumBytes], body[pages*sumBytes:]}, nil
}

// ReadHead reads only the head of such a file.
func ReadHead(path string) (Head, error) {
	f, err := os.Open(path)
	if err != nil {
		return Head{}, err
	}
	defer f.Close()
	head := make([]byte, fixedBytes)
	if _, err := io.ReadFull(f, head); err != nil {
		return Head{}, ErrDamaged
	}
	rest, err := io.ReadAll(io.LimitReader(f, int64(headBytes(head)-fixedBytes)))
	if head = append(head, rest...); err != nil || !endsWithSum(head) {
		return Head{}, ErrDamaged
	}
	return decodeHead(head), nil
}

func (p Parity) sound(content []byte, i int) bool {
	return crc32.ChecksumIEEE(page(content, i)) == order.Uint32(p.sums[i*sumBytes:])
}

// Matches reports whether content is what the parity was computed from.
func (p Parity) Matches(content []byte) bool {
	if len(content) != p.Size {
		return false
	}
	for i := range len(p.sums) / sumBytes {
		if !p.sound(content, i) {
			return false
		}
	}
	return true
}

// Repair returns a copy of found in which each bad page is rebuilt, unless its
// stripe has another. What has been appended to the content stays as it is.
func (p Parity) Repair(found []byte) []byte {
	repaired := make([]byte, max(len(found), p.Size))
	copy(repaired, found)
	content := repaired[:p.Size]
	pages, stripes, _ := shape(p.Size)
	for stripe := range stripes {
		rest := slices.Clone(page(p.stripes, stripe))
		var bad []int
		for i := stripe; i < pages; i += stripes {
			if p.sound(content, i) {
				subtle.XORBytes(rest, rest, page(content, i))
			} else {
				bad = append(bad, i)
			}
		}
		if len(bad) == 1 {
			copy(page(content, bad[0]), rest)
		}
	}
	return repaired
}
