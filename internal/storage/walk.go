package storage

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// A FlatLister is a Store that may list all that is under a directory at once.
type FlatLister interface {
	// ListFlat visits pages of entries, named by their paths below the directory.
	// It gives a directory only where it has not gone into it.
	ListFlat(ctx context.Context, uri string, visit func([]Entry) error) error
}

// Walk visits every file under a directory, a page at a time and in no set order.
// Each is named by its path below the directory. In an object store that takes
// a request for each thousand files, however many folders they are in.
func Walk(ctx context.Context, store Store, uri string, visit func([]Entry) error) error {
	for pending := []string{""}; len(pending) > 0; pending = pending[1:] {
		below, isListed := pending[0], false
		page := func(entries []Entry) error {
			isListed = true
			for i := range entries {
				entries[i].Name = below + entries[i].Name
				if entries[i].IsDir {
					pending = append(pending, entries[i].Name+"/")
				}
			}
			return visit(slices.DeleteFunc(entries, func(e Entry) bool { return e.IsDir }))
		}
		err := ListFlat(ctx, store, strings.TrimSuffix(strings.TrimSuffix(uri, "/")+"/"+below, "/"), page)
		if wasRemoved := below != "" && !isListed && errors.Is(err, fs.ErrNotExist); err != nil && !wasRemoved {
			return err
		}
	}
	return nil
}

// ListFlat is that of a FlatLister, and for any other Store lists one level.
func ListFlat(ctx context.Context, store Store, uri string, visit func([]Entry) error) error {
	if flat, ok := store.(FlatLister); ok {
		return flat.ListFlat(ctx, uri, visit)
	}
	entries, err := store.List(ctx, uri)
	if err != nil {
		return err
	}
	return visit(entries)
}
