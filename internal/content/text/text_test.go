package text

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// line encodes one value, without its line end.
func line(t testing.TB, e Encoder, kind schema.Type, v *column.Vector) string {
	t.Helper()
	e.Fields = []schema.Field{{Name: "v", Type: kind}}
	out, err := e.AppendRows(nil, []*column.Vector{v}, v.Len)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func TestFormOfEachPrimitive(t *testing.T) {
	n := func(n int64) schema.Value { return schema.Value{Int: n} }
	x := func(x float64) schema.Value { return schema.Value{Float: x} }
	s := func(s string) schema.Value { return schema.Value{Bytes: []byte(s)} }
	for _, c := range []struct {
		kind           string
		value          schema.Value
		csv, tsv, json string // tsv and json are by default csv, and csv in quotes
	}{
		{"unknown", schema.Value{Null: true}, "", `\N`, "null"},
		{"string", schema.Value{Null: true}, "", `\N`, "null"},
		{"boolean", n(1), "true", "", "true"},
		{"long", n(math.MinInt64), "-9223372036854775808", "", "-9223372036854775808"},
		{"float", x(float64(float32(0.1))), "0.1", "", "0.1"},
		{"double", x(float64(float32(0.1))), "0.10000000149011612", "", "0.10000000149011612"},
		{"double", x(math.Copysign(0, -1)), "-0.0", "", "-0.0"},
		{"double", x(1e15), "1000000000000000.0", "", "1000000000000000.0"},
		{"double", x(1e16), "1e+16", "", "1e+16"},
		{"double", x(math.NaN()), "NaN", "", ""},
		{"float", x(math.Inf(-1)), "-Infinity", "", ""},
		{"decimal(9, 3)", schema.Value{Decimal: schema.Int128From64(-50)}, "-0.050", "", ""},
		{"date", n(-1), "1969-12-31", "", ""},
		{"date", n(2932897), "+10000-01-01", "", ""},
		{"date", n(-719529), "-0001-12-31", "", ""},
		{"time", n(3723000004), "01:02:03.000004", "", ""},
		{"timestamp", n(-1), "1969-12-31T23:59:59.999999", "", ""},
		{"timestamp", n(math.MinInt64), "-290308-12-21T19:59:05.224192", "", ""},
		{"timestamptz", n(0), "1970-01-01T00:00:00.000000+00:00", "", ""},
		{"timestamp_ns", n(math.MinInt64), "1677-09-21T00:12:43.145224192", "", ""},
		{"timestamptz_ns", n(-1), "1969-12-31T23:59:59.999999999+00:00", "", ""},
		{"uuid", s("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"), "f79c3e09-677c-4bbd-a479-3f349cb785e7", "", ""},
		{"fixed[2]", s("\x00\xff"), "00ff", "", ""},
		{"geometry", s("\x01\x01"), "0101", "", ""},
		{"string", s("a,\"b\"\r\n\t\\N"), "\"a,\"\"b\"\"\r\n\t\\N\"", `a,"b"\r\n\t\\N`, `"a,\"b\"\r\n\t\\N"`},
		{"string", s(`"a`), `"""a"`, `\"a`, `"\"a"`},
		{"string", s("é\u2028\x00\xff"), "é\u2028\x00\xff", "", "\"é\\u2028\\u0000\ufffd\""},
		{"string", s("=1+1"), "=1+1", "", ""},
	} {
		kind, _ := schema.ParsePrimitive(c.kind)
		if c.tsv == "" {
			c.tsv = c.csv
		}
		if c.json == "" {
			c.json = `"` + c.csv + `"`
		}
		for format, want := range map[Format]string{CSV: c.csv, TSV: c.tsv, JSONL: `{"v":` + c.json + `}`} {
			if got := line(t, Encoder{Format: format}, kind, column.Constant(&kind, c.value, 1)); got != want {
				t.Errorf("%s in format %d: got %s, want %s", c.kind, format, got, want)
			}
		}
	}
}

func TestEmptyIsNotNull(t *testing.T) {
	for _, kind := range []schema.Type{{Kind: schema.String}, {Kind: schema.Binary}} {
		v := column.Constant(&kind, schema.Value{}, 1)
		if inCSV, inTSV := line(t, Encoder{Format: CSV}, kind, v), line(t, Encoder{Format: TSV}, kind, v); inCSV != `""` || inTSV != "" {
			t.Errorf("an empty %s is %s in CSV and %s in TSV", kind, inCSV, inTSV)
		}
	}
}

func TestOnlyCellsThatAReaderMayMisreadAreQuoted(t *testing.T) {
	kind := schema.Type{Kind: schema.String}
	for quote, values := range map[string][]string{
		`"`: {"a;b", "a|b", "a\tb", "#", "'a'", " 'a", "  ", `\.`, "\ufeffa"},
		"":  {"a b", " a", "a ", "O'Brien", `\N`, `a\.`, "NULL", "ａ", "=1"},
	} {
		for _, value := range values {
			if got := line(t, Encoder{Format: CSV}, kind, column.Constant(&kind, schema.Value{Bytes: []byte(value)}, 1)); got != quote+value+quote {
				t.Errorf("%q is written %s", value, got)
			}
		}
	}
}

func TestInertText(t *testing.T) {
	text, long := schema.Type{Kind: schema.String}, schema.Type{Kind: schema.Long}
	for value, guard := range map[string]string{"=1+1": "'", "+1": "'", "-1": "'", "@x": "'", "  =1": "'", "a;=1": "", "": ""} {
		v := column.Constant(&text, schema.Value{Bytes: []byte(value)}, 1)
		inCSV, inTSV := line(t, Encoder{Format: CSV, Inert: true}, text, v), line(t, Encoder{Format: TSV, Inert: true}, text, v)
		if inCSV != `"`+guard+value+`"` || inTSV != guard+value {
			t.Errorf("%q is %s in CSV and %s in TSV", value, inCSV, inTSV)
		}
	}
	if got := line(t, Encoder{Inert: true}, long, column.Constant(&long, schema.Value{Int: -1}, 1)); got != "-1" {
		t.Errorf("a negative number is %s", got)
	}
	e := Encoder{Inert: true, Fields: []schema.Field{{Name: "=x"}, {Name: `a"b`}}}
	if got := string(e.AppendHeader(nil)); got != `"'=x","a""b"`+"\n" {
		t.Errorf("the header is %s", got)
	}
}

func TestMapKeysAreStrings(t *testing.T) {
	kind := schema.Type{Kind: schema.Map, Fields: []schema.Field{{Type: schema.Type{Kind: schema.Int}}, {Type: schema.Type{Kind: schema.Date}}}}
	v := column.Empty(&kind)
	for i := range int64(2) {
		v.Children[0].AppendValue(&kind.Fields[0].Type, schema.Value{Int: i})
		v.Children[1].AppendValue(&kind.Fields[1].Type, schema.Value{Null: i == 1})
	}
	v.EndRow(false)
	v.EndRow(false)
	if got, want := line(t, Encoder{}, kind, v), `"{""0"":""1970-01-01"",""1"":null}"`+"\n{}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNumbersAndTimesAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	var days calendar
	for range 50_000 {
		n := int64(random.Uint64()) >> random.IntN(64)
		if got := string(appendInt(nil, n)); got != strconv.FormatInt(n, 10) {
			t.Fatalf("%d is written %s", n, got)
		}
		for _, x := range []float64{math.Float64frombits(random.Uint64()), float64(n) / math.Pow10(random.IntN(9))} {
			got := string(appendFloat(nil, x, 64))
			shortest := strings.TrimSuffix(got, ".0") == strconv.FormatFloat(x, 'f', -1, 64) || got == strconv.FormatFloat(x, 'e', -1, 64)
			if !shortest {
				t.Fatalf("%v is written %s", x, got)
			}
		}
		wide, scale := schema.Int128{Hi: n, Lo: random.Uint64()}, random.IntN(39)
		for _, d := range []schema.Int128{wide, schema.Int128From64(n)} {
			exact := new(big.Rat).SetInt(d.Big())
			if got, want := string(appendDecimal(nil, d, scale)), exact.Quo(exact, schema.Pow10(scale)).FloatString(scale); got != want {
				t.Fatalf("%s is written %s", want, got)
			}
		}
		if got := string(days.appendTimestamp(nil, n, schema.TimestampNanos)); got != time.Unix(0, n).UTC().Format("2006-01-02T15:04:05.000000000") {
			t.Fatalf("%d ns is written %s", n, got)
		}
	}
}

// A value must stay one cell of one row, whatever it holds.
func FuzzTextStaysOneCell(f *testing.F) {
	for _, seed := range []string{"", "a,b", "\"", "x\ny", "\t\\", "\xff\u2028", "=cmd"} {
		f.Add(seed)
	}
	kind := schema.Type{Kind: schema.String}
	f.Fuzz(func(t *testing.T, value string) {
		v := column.Constant(&kind, schema.Value{Bytes: []byte(value)}, 1)
		records, err := csv.NewReader(strings.NewReader(line(t, Encoder{Format: CSV}, kind, v))).ReadAll()
		if want := strings.ReplaceAll(value, "\r\n", "\n"); err != nil || fmt.Sprintf("%q", records) != fmt.Sprintf("[[%q]]", want) {
			t.Errorf("CSV reads back as %q, %v", records, err)
		}
		tsv := line(t, Encoder{Format: TSV}, kind, v)
		unescape := strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r", `\\`, `\`, `\"`, `"`)
		if strings.ContainsAny(tsv, "\t\r\n") || strings.HasPrefix(tsv, `"`) || tsv == `\N` || unescape.Replace(tsv) != value {
			t.Errorf("TSV is %q", tsv)
		}
		var row struct{ V string }
		object := []byte(line(t, Encoder{Format: JSONL}, kind, v))
		if err := json.Unmarshal(object, &row); err != nil || bytes.ContainsAny(object, "\r\n") || !utf8.Valid(object) || row.V != string([]rune(value)) {
			t.Errorf("JSON is %q, %v", object, err)
		}
	})
}
