package partition

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

const none, some, all = predicate.NoRows, predicate.SomeRows, predicate.AllRows

func value(t *testing.T, typ schema.Type, text string) schema.Value {
	t.Helper()
	written, _ := json.Marshal(text)
	if text == "null" {
		written = nil
	}
	v, err := schema.ValueFromJSON(typ, written)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// The hashes are those of the table specification's appendix B.
func TestHash(t *testing.T) {
	for _, c := range []struct {
		typ, value string
		want       int32
	}{
		{"int", "34", 2017239379}, {"long", "34", 2017239379}, {"decimal(4,2)", "14.20", -500754589},
		{"date", "2017-11-16", -653330422}, {"time", "22:31:08", -662762989},
		{"timestamp", "2017-11-16T22:31:08.000001", -1207196810}, {"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
		{"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810}, {"string", "iceberg", 1210000089},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340}, {"binary", "00010203", -188683207},
	} {
		typ, _ := schema.ParsePrimitive(c.typ)
		if got, want := predicate.Bucket(typ.Kind, value(t, typ, c.value), 1<<31), int64(c.want&math.MaxInt32); got != want {
			t.Errorf("%s %s: got %d, want %d", c.typ, c.value, got, want)
		}
	}
}

func prepare(t *testing.T, typeName, transform, where string) (*Test, schema.Type) {
	t.Helper()
	typ, _ := schema.ParsePrimitive(typeName)
	e, err := predicate.Parse(where, predicate.Scope{Fields: []schema.Field{{ID: 1, Name: "x", Type: typ}}})
	if err != nil {
		t.Fatal(err)
	}
	spec := Spec{Fields: []Field{{SourceID: 1, Transform: ParseTransform(transform)}}}
	return spec.Prepare(e), spec.Fields[0].Transform.ResultType(typ)
}

func TestWhatAPartitionProves(t *testing.T) {
	for _, c := range []struct {
		why, typ, transform, partition, where string
		want                                  predicate.Verdict
	}{
		{"identity decides", "int", "IDENTITY", "5", "x != 5", none},
		{"null fails !=", "int", "identity", "null", "x != 5", none},
		{"null is not below everything", "int", "identity", "null", "x < 5", none},
		{"NaN passes !=", "double", "identity", "NaN", "x != 5", all},
		{"NaN is not above everything", "double", "identity", "NaN", "x > 5", none},
		{"the zeros are equal", "double", "identity", "-0.0", "x = 0", all},

		{"a whole day", "timestamp", "day", "20690", "x >= 2026-08-25", all},
		{"the instant before", "timestamp", "day", "20690", "x < 2026-08-25", none},
		{"part of a day", "timestamp", "day", "20690", "x > 2026-08-25", some},
		{"!= passes through no period", "timestamp", "hour", "1", "x != '1970-01-01 01:00'", some},
		{"old Java put 1969 one period late", "date", "month", "0", "x = 1969-12-15", some},
		{"but no further", "date", "month", "0", "x = 1969-11-15", none},
		{"and not the day of a date", "date", "day", "0", "x = 1969-12-31", none},
		{"periods round down", "timestamp", "year", "-1", "x >= 1970-01-01", none},
		{"a period beyond the type", "timestamp_ns", "year", "400", "x < 2000-01-01", some},

		{"truncate rounds down", "int", "truncate[10]", "-10", "x = -1", some},
		{"its last value", "int", "truncate[10]", "-10", "x > -1", none},
		{"overflow", "long", "truncate[10]", "9223372036854775800", "x > 9223372036854775805", some},
		{"the least int wraps in Java", "int", "truncate[10]", "2147483646", "x < 0", some},
		{"decimals by their unscaled value", "decimal(9,2)", "truncate[50]", "10.50", "x >= 11", none},
		{"a cut string", "string", "truncate[2]", "ab", "x > abz", some},
		{"a string that was not cut", "string", "truncate[3]", "ab", "x > ab", none},
		{"code points, not UTF-16", "string", "truncate[2]", "😀a", "x like '😀ab%'", some},
		{"a prefix within the width", "string", "truncate[2]", "ab", "x not like 'a%'", none},
		{"a prefix longer than the width", "string", "truncate[2]", "ab", "x not like 'abc%'", some},
		{"binary", "binary", "truncate[1]", "ff", "x > ffff", some},

		{"the bucket of 34 is 3", "int", "bucket[16]", "3", "x in (34)", some},
		{"and no other", "long", "bucket[16]", "4", "x = 34", none},
		{"ranges pass through no bucket", "int", "bucket[16]", "4", "x > 34", some},
		{"nor does !=", "int", "bucket[16]", "3", "x != 34", some},
		{"null tests do", "int", "bucket[16]", "4", "x is null", none},
		{"old Java misplaced emoji", "string", "bucket[1000]", "1", "x = 😀", some},

		{"void proves nothing", "int", "void", "null", "x is not null", some},
		{"nor does an unknown transform", "int", "zorder[4]", "null", "x is not null", some},
	} {
		test, result := prepare(t, c.typ, c.transform, c.where)
		v := Value{Value: value(t, result, c.partition), Class: result.Kind.Class()}
		if got := test.JudgeValues([]Value{v}); got != c.want {
			t.Errorf("%s: %s in %s = %s: got verdict %d, want %d", c.why, c.where, c.transform, c.partition, got, c.want)
		}
	}
}

func TestSummaries(t *testing.T) {
	four := func(n int64) []byte { return schema.Int.AppendBinary(nil, schema.Value{Int: n}) }
	for _, c := range []struct {
		why, transform, where string
		summaries             []Summary
		want                  predicate.Verdict
	}{
		{"bounds from before a promotion", "identity", "x = 9", []Summary{{Lower: four(1), Upper: four(5)}}, none},
		{"no bounds means all null", "identity", "x = 9", []Summary{{}}, none},
		{"unless there are no nulls either", "identity", "x = 9", []Summary{{NoNulls: true, NoNaNs: true}}, some},
		{"bounds the wrong way round", "truncate[2]", "x = 99", []Summary{{Lower: four(4), Upper: four(2)}}, some},
		{"no summaries", "identity", "x = 9", nil, some},
		{"a run of buckets", "bucket[16]", "x = 34", []Summary{{Lower: four(4), Upper: four(15)}}, none},
	} {
		if test, _ := prepare(t, "long", c.transform, c.where); test.JudgeSummaries(c.summaries) != c.want {
			t.Errorf("%s: got verdict %d, want %d", c.why, test.JudgeSummaries(c.summaries), c.want)
		}
	}
}

func TestTupleEquality(t *testing.T) {
	tuple := func(f float64) Tuple {
		return Tuple{}.Append(&Value{Value: schema.Value{Float: f}, Class: schema.ClassFloat})
	}
	if !bytes.Equal(tuple(math.NaN()), tuple(math.Float64frombits(0xfff8000000000123))) {
		t.Error("two NaNs are different partitions")
	}
	if bytes.Equal(tuple(0), tuple(math.Copysign(0, -1))) {
		t.Error("the two zeros are one partition")
	}
}
