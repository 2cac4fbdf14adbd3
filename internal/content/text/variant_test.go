package text

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/variant"
)

const noNames = "010000"

// Spark's VariantUtils encoded the first five, and reads the rest as the same values.
var variants = []struct{ metadata, value, json string }{
	{
		"01050001020304056162636465",
		"0203000104001c252903050002050a13140c01102c0114701101001800f2052a01000000000202020300010204080d782279",
		`{"a":[1,300,70000,5000000000,null],"b":{"c":true,"d":false},"e":"x\"y"}`,
	},
	{noNames, "20026affffff", "-1.50"},
	{noNames, "2816cb444271764eb6429d02000000000000", "1.2345678901234567890123"},
	{noNames, "1c9c7500883ce4377e", "1e+300"},
	{noNames, "4046000000" + strings.Repeat("7a", 70), `"` + strings.Repeat("z", 70) + `"`},
	{noNames, "2cffffffff", `"1969-12-31"`},
	{noNames, "300100000000000000", `"1970-01-01T00:00:00.000001+00:00"`},
	{noNames, "340100000000000000", `"1970-01-01T00:00:00.000001"`},
	{noNames, "3c0200000000ff", `"00ff"`},
	{noNames, "380000c03f", "1.5"},
	{noNames, "240200000000000000ff", "-720575940379279.36"},
}

func unhex(text string) []byte {
	b, _ := hex.DecodeString(text)
	return b
}

func TestVariant(t *testing.T) {
	for _, v := range variants {
		metadata, value := unhex(v.metadata), unhex(v.value)
		if got, err := appendVariant(nil, metadata, value); string(got) != v.json || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, v.json)
		}
		if _, err := appendVariant(nil, metadata, value[:len(value)-1]); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%s cut short: %v", v.json, err)
		}
	}
}

func TestVariantWhoseElementsOverlapIsBounded(t *testing.T) {
	// Sixty arrays, each of which holds the next one twice.
	const arrayWithWideOffsets = 1<<2 | 3
	value := []byte{0}
	for range 60 {
		header := binary.LittleEndian.AppendUint16([]byte{arrayWithWideOffsets, 2, 0, 0, 0, 0}, uint16(len(value)))
		value = append(header, value...)
	}
	if _, err := appendVariant(nil, unhex(noNames), value); !errors.Is(err, variant.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestVariantElementMayNotRunOnIntoItsNeighbour(t *testing.T) {
	// [[int16], 7], where the inner array has room for only one byte of its number.
	if got, err := appendVariant(nil, unhex(noNames), unhex("0302000608"+"030100021001"+"0c07")); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzVariant(f *testing.F) {
	for _, v := range variants {
		f.Add(unhex(v.metadata), unhex(v.value))
	}
	f.Fuzz(func(t *testing.T, metadata, value []byte) {
		if got, err := appendVariant(nil, metadata, value); err == nil && !json.Valid(got) {
			t.Errorf("not JSON: %s", got)
		}
	})
}
