package history

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	"akm/engine/internal/machine"
	"akm/ir"
	"akm/journal"
)

var (
	someTexts = []string{"", "plain", `"quoted" \ <&>`, "é😀\u2028\x00\n", "\xff"}
	someJSON  = []string{`null`, `1e400`, `"\ud83d"`, `{"a":[{}],"A":false}`}
)

// fill sets every field that it can reach, whatever fields events have come to have.
func fill(r *rand.Rand, v reflect.Value, depth int) {
	if own, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		_ = own.UnmarshalJSON([]byte(append(someJSON, "0", "7")[r.IntN(len(someJSON)+2)])) // Some do not fit.
		return
	}
	if depth == 0 || r.IntN(8) == 0 {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem(), depth)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(r, value, depth-1)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(r, v.Index(0), depth)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(r, key, depth)
		fill(r, value, depth)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString(someTexts[r.IntN(len(someTexts))])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(r.Uint64()) >> r.IntN(64))
	case reflect.Float64:
		v.SetFloat(r.NormFloat64())
	}
}

// FuzzDecode holds the quicker library to the standard one, on all that akm can write.
func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var events []machine.Event
		fill(r, reflect.ValueOf(&events).Elem(), 10)
		data, err := ir.Encode(events)
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// What akm could not have written may be refused or read, but must not panic.
		_, _ = decode(journal.Record{Events: data})
		var some, want []machine.Event
		if json.Unmarshal(data, &some) != nil {
			return
		}
		written, err := ir.Encode(some)
		if err == nil {
			err = json.NewDecoder(bytes.NewReader(written)).Decode(&want)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decode(journal.Record{Events: written}); err != nil || !reflect.DeepEqual(got, want) {
			again, _ := ir.Encode(got)
			t.Fatalf("%s\nreads as\n%s\nwith error %v", written, again, err)
		}
	})
}
