package vfs

import (
	"context"
	"fmt"
)

// Shows says whether someone may see a table, or a namespace that could hold one of theirs.
// The path is from the top of the whole tree, which is ".".
type Shows func(path string, isTable bool) bool

// A Restrictable is the top of a tree or of a mount that can be shown with fewer tables.
type Restrictable interface {
	Restricted(ctx context.Context, shows Shows) (Root, error)
}

// Restrict returns the same directory of a tree that has only some of the tables. The others cannot be told from
// tables that do not exist. It fails with fs.ErrPermission if the directory itself is not shown. It is cheap.
func Restrict(ctx context.Context, top Dir, shows Shows) (Root, error) {
	restrictable, ok := top.(Restrictable)
	if !ok {
		return nil, fmt.Errorf("internal error, please report it: a %T cannot hide tables", top)
	}
	return restrictable.Restricted(ctx, shows)
}
