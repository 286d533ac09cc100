package pack

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"
)

func TestWhatIsPackedUnpacksWithinItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 500, 70_000} {
		data := make([]byte, size)
		for i := range data {
			data[i] = dictionary[(i+random.IntN(2))%len(dictionary)]
		}
		packed := Append([]byte("head"), data)[len("head"):]
		if got, err := Unpack([]byte("head"), packed, size); err != nil || string(got) != "head"+string(data) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
		if _, err := Unpack(nil, packed, size-1); err == nil && size > 0 {
			t.Errorf("%d bytes passed a lower limit", size)
		}
	}
}

func TestTheDictionaryIsTheOneThatStoresNeed(t *testing.T) {
	if sum := crc32.ChecksumIEEE(dictionary); sum != 3867312242 {
		t.Errorf("its checksum is %d", sum)
	}
}
