package catalog

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"icebergfs/internal/base/escape"
)

// A ViewError is what loading a view gives. A view is a query, and stores no rows.
type ViewError struct {
	Name string
	SQL  string // empty if it is not known

	// MetadataLocation is the file that holds the SQL, from a Registry that has only that.
	MetadataLocation string
}

func (e *ViewError) Error() string {
	message := fmt.Sprintf("%q is a view, which needs an engine such as Spark or Trino", e.Name)
	if e.SQL == "" {
		return message
	}
	return message + ". Its SQL: " + escape.Line(strings.TrimSpace(e.SQL))
}

func (e *ViewError) Unwrap() error { return errors.ErrUnsupported }

// ViewIn describes the view whose metadata this is. It returns nil for any other text.
func ViewIn(name string, metadata []byte) *ViewError {
	var view struct {
		UUID     string `json:"view-uuid"`
		Current  int64  `json:"current-version-id"`
		Versions []struct {
			ID              int64 `json:"version-id"`
			Representations []struct{ SQL string }
		}
	}
	// The search spares a table's metadata a second parse.
	if !bytes.Contains(metadata, []byte(`"view-uuid"`)) || json.Unmarshal(metadata, &view) != nil || view.UUID == "" {
		return nil //nolint:nilerr // it is no view
	}
	found := &ViewError{Name: name}
	for _, version := range view.Versions {
		for _, representation := range version.Representations {
			if version.ID == view.Current {
				found.SQL = cmp.Or(found.SQL, representation.SQL)
			}
		}
	}
	return found
}

// IsHiveView reports whether Glue or a Hive Metastore gives this type to a view.
func IsHiveView(tableType string) bool { return strings.EqualFold(tableType, "VIRTUAL_VIEW") }

// HiveView describes a view by the original text that Glue or a Hive Metastore
// has for it. Trino and Athena wrap theirs in a comment.
func HiveView(name Name, text string) *ViewError {
	var wrapped struct{ OriginalSQL string }
	if comment, ok := strings.CutPrefix(text, "/* Presto "); ok {
		_, encoded, _ := strings.Cut(strings.TrimSuffix(comment, " */"), "View: ")
		// What does not decode is shown as it is.
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		_ = json.Unmarshal(decoded, &wrapped)
	}
	return &ViewError{Name: name.String(), SQL: cmp.Or(wrapped.OriginalSQL, text)}
}
