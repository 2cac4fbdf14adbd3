package text

import (
	"encoding/hex"

	"icebergfs/internal/encoding/variant"
	"icebergfs/internal/schema"
)

// maxVariantText bounds the JSON of one variant, however large the variant is.
const maxVariantText = 1 << 30

// A variantWriter writes one variant as JSON.
type variantWriter struct {
	names variant.Names
	out   []byte
	limit int
}

func appendVariant(dst, metadata, value []byte) ([]byte, error) {
	names, err := variant.ParseNames(metadata)
	if err != nil {
		return dst, err
	}
	w := variantWriter{names: names, out: dst, limit: len(dst) + min(variant.MaxGrowth*(len(metadata)+len(value)), maxVariantText)}
	err = w.value(value, 0)
	return w.out, err
}

func (w *variantWriter) value(encoded []byte, depth int) error {
	var v variant.Value
	switch err := v.Parse(encoded); {
	case err != nil:
		return err
	case depth > variant.MaxDepth || len(w.out) > w.limit:
		return variant.ErrTooLarge
	case v.Type == variant.Object:
		return w.members(&v, "{}", depth)
	case v.Type == variant.Array:
		return w.members(&v, "[]", depth)
	}
	w.out = appendVariantPrimitive(w.out, &v)
	return nil
}

func (w *variantWriter) members(v *variant.Value, brackets string, depth int) error {
	w.out = append(w.out, brackets[0])
	for i := range v.Len() {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if v.Type == variant.Object {
			name, err := w.names.Name(v.ID(i))
			if err != nil {
				return err
			}
			w.out = append(appendJSONString(w.out, name), ':')
		}
		if err := w.value(v.Member(i), depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, brackets[1])
	return nil
}

func appendVariantPrimitive(dst []byte, v *variant.Value) []byte {
	switch v.Type {
	case variant.Null, variant.True, variant.False:
		return append(dst, [...]string{"null", "true", "false"}[v.Type]...)
	case variant.Int8, variant.Int16, variant.Int32, variant.Int64:
		return appendInt(dst, v.Int())
	case variant.Float:
		return appendJSONFloat(dst, v.Float(), 32)
	case variant.Double:
		return appendJSONFloat(dst, v.Float(), 64)
	case variant.Decimal4, variant.Decimal8, variant.Decimal16: // bare, since a JSON number with a fraction becomes a decimal on its way in
		unscaled, scale := v.Decimal()
		return appendDecimal(dst, unscaled, scale)
	case variant.String:
		return appendJSONString(dst, v.Bytes())
	}
	return append(appendVariantText(append(dst, '"'), v), '"')
}

var variantTimestamps = map[variant.Type]schema.Kind{
	variant.TimestampTZ: schema.TimestampTZ, variant.Timestamp: schema.Timestamp,
	variant.TimestampTZNanos: schema.TimestampTZNanos, variant.TimestampNanos: schema.TimestampNanos,
}

// appendVariantText is for the types that JSON lacks.
func appendVariantText(dst []byte, v *variant.Value) []byte {
	switch v.Type {
	case variant.Binary:
		return hex.AppendEncode(dst, v.Bytes())
	case variant.UUID:
		return appendUUID(dst, v.Bytes())
	case variant.Date:
		return new(calendar).appendDate(dst, v.Int())
	case variant.Time:
		return appendTime(dst, v.Int())
	}
	return new(calendar).appendTimestamp(dst, v.Int(), variantTimestamps[v.Type])
}
