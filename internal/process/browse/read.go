package browse

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"icebergfs/internal/vfs"
)

// This file reads the tree's files and reports.

func copyFile(ctx context.Context, w io.Writer, dir vfs.Dir, path string) error {
	node, _, err := vfs.Walk(ctx, dir, path)
	if err != nil {
		return err
	}
	return vfs.Write(ctx, w, node)
}

func readText(ctx context.Context, dir vfs.Dir, path string) (string, error) {
	var text strings.Builder
	err := copyFile(ctx, &text, dir, path)
	return text.String(), err
}

func readJSON(ctx context.Context, dir vfs.Dir, path string, into any) error {
	text, err := readText(ctx, dir, path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

// readReport returns a value for each line of a TSV report. Reports never move a column, so parse goes by position.
func readReport[T any](ctx context.Context, dir vfs.Dir, path string, parse func(cells []string) T) (values []T, _ error) {
	text, err := readText(ctx, dir, path)
	if err != nil {
		return nil, err
	}
	_, text, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			if strings.HasPrefix(cell, `\"`) {
				cells[i] = cell[1:]
			}
		}
		values = append(values, parse(cells))
	}
	return values, nil
}

func list(ctx context.Context, dir vfs.Dir, name string) (names []string, _ error) {
	node, err := dir.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	listing, err := node.(vfs.Dir).List(ctx)
	for i := 0; err == nil && i < listing.Len(); i++ {
		var entry vfs.Entry
		entry, err = listing.Entry(ctx, i)
		names = append(names, entry.Name)
	}
	return names, err
}

// figure reads a number of a report. One that is not known is negative.
func figure(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// A known is a figure in JSON.
type known struct{ N int64 }

func (k *known) UnmarshalJSON(text []byte) error {
	k.N = figure(string(text))
	return nil
}
