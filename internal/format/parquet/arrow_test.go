package parquet

import (
	"bytes"
	"encoding/base64"
	"testing"
)

// instantsInUTC is pyarrow's schema of one list of timestamps in UTC.
const instantsInUTC = "/////7AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAEAAAA1P///wAAAQwUAAAAHAAAAAQAAAABAAAAJAAAAAIAAABh" +
	"dAAABAAEAAQAAAAQABQACAAGAAcADAAAABAAEAAAAAAAAQoQAAAAIAAAAAQAAAAAAAAABAAAAGl0ZW0AAAAACAAMAAYACAAIAAAAAAACAAQAAAADAAAAVVRDAA=="

func TestDamagedArrowSchemasAreNotTrusted(t *testing.T) {
	message, err := base64.StdEncoding.DecodeString(instantsInUTC)
	if err != nil {
		t.Fatal(err)
	}
	isPlain := func(message []byte) bool { return isPlainArrowSchema(base64.StdEncoding.AppendEncode(nil, message)) }
	if !isPlain(message) || isPlain(bytes.Replace(message, []byte("UTC"), []byte("CET"), 1)) || isPlain(message[:len(message)/2]) {
		t.Error("the zone or the end makes no difference")
	}
	for i := range message {
		for _, value := range []byte{0, 4, 0x80, 0xff} {
			damaged := bytes.Clone(message)
			damaged[i] = value
			isPlain(damaged) // which must return
		}
	}
}
