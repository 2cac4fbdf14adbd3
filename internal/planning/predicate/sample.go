package predicate

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/schema"
)

// sampleBuckets makes a sample's range one of percentages.
const sampleBuckets = 100

// ParseSample reads the text after "sample.": a column, a dot and a range of buckets, as in id.0-90.
func ParseSample(text string, scope Scope) (*Expr, error) {
	dot := strings.LastIndexByte(text, '.')
	fromText, toText, _ := strings.Cut(text[dot+1:], "-")
	from, fromErr := strconv.ParseUint(fromText, 10, 31)
	to, toErr := strconv.ParseUint(toText, 10, 31)
	switch {
	case dot <= 0 || fromErr != nil || toErr != nil:
		return nil, fault.Invalid("%q is not a sample; write sample.<column>.<from>-<to>, such as sample.id.0-10 for a tenth of the rows", text)
	case to > sampleBuckets:
		return nil, fault.Invalid("the sample %q goes past %d; its range is in hundredths", text, sampleBuckets)
	case from == to:
		return nil, fault.Invalid("the sample %q is empty, since a range leaves out its end; 0-1 is a hundredth of the rows", text)
	case from > to:
		return nil, fault.Invalid("the sample %q runs backward; put the smaller number first", text)
	}
	t, err := scope.dottedTerm(strings.Split(text[:dot], "."))
	switch {
	case err != nil:
		return nil, fault.Invalid("the sample %q: %v", text, err)
	case t.isPeriod:
		return nil, fault.Invalid("the sample %q: name a column, such as %s, and not a part of one", text, t.column)
	case !HasBuckets(t.column.Type.Kind):
		return nil, fault.Invalid("the sample %q: %s is of type %s, which Iceberg does not put in buckets; name a key, such as an id",
			text, t.column, t.column.Type)
	case to-from == sampleBuckets:
		return True, nil
	}
	return &Expr{Op: OpSample, Column: t.column, Values: []schema.Value{{Int: int64(from)}, {Int: int64(to)}}}, nil
}

// HasBuckets reports whether Iceberg's bucket transform takes values of the kind.
func HasBuckets(kind schema.Kind) bool {
	switch kind.Class() {
	case schema.ClassNone, schema.ClassFloat:
		return false
	}
	return kind != schema.Boolean && kind != schema.Geometry && kind != schema.Geography
}

// Bucket is that transform, for a value that is not null.
func Bucket(kind schema.Kind, v schema.Value, count int64) int64 {
	var scratch [16]byte
	hashed := v.Bytes
	switch kind.Class() {
	case schema.ClassInt:
		micros := schema.FloorDiv(v.Int, kind.TicksPerSecond()/1e6)
		hashed = binary.LittleEndian.AppendUint64(scratch[:0], uint64(micros))
	case schema.ClassDecimal:
		hashed = v.Decimal.AppendMinimal(scratch[:0])
	}
	return int64(murmur3.Sum32(hashed)&math.MaxInt32) % count
}

// Samples reports whether a value passes a test of OpSample. NULL is in bucket 0.
func (e *Expr) Samples(v schema.Value) bool {
	var bucket int64
	if !v.Null {
		bucket = Bucket(e.Column.Type.Kind, v, sampleBuckets)
	}
	return e.Values[0].Int <= bucket && bucket < e.Values[1].Int
}

// judgeSample can tell only where all the rows have one value, as in an identity partition.
func (e *Expr) judgeSample(class schema.Class, lower, upper *schema.Value) Verdict {
	switch {
	case lower == nil || upper == nil || class.Compare(lower, upper) != 0:
		return SomeRows
	case e.Samples(*lower):
		return AllRows
	}
	return NoRows
}

func (e *Expr) sampleText() string {
	return fmt.Sprintf("bucket(%d, %s) BETWEEN %d AND %d", sampleBuckets, e.Column, e.Values[0].Int, e.Values[1].Int-1)
}
