package rest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"icebergfs/internal/catalog"
)

// restrictions are a load's read-restrictions: a row filter and column masks,
// which the server trusts the reader to apply.
type restrictions map[string]json.RawMessage

// check refuses any that restricts something, also of a kind that is not known yet.
func (r restrictions) check(table catalog.Name) error {
	inForce := slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(kind string) bool {
		var value bytes.Buffer
		_ = json.Compact(&value, r[kind]) // it has been parsed once
		return slices.Contains([]string{"null", "[]", "{}"}, value.String()) ||
			kind == "required-row-filter" && slices.Contains([]string{"true", `{"type":"true"}`}, value.String())
	})
	if len(inForce) == 0 {
		return nil
	}
	return fmt.Errorf("the table %q %w %q, which icebergfs cannot apply: read it with an engine that can, or as a user who has none",
		table, catalog.ErrRestricted, inForce)
}
