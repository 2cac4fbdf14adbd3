// Package explain says what a path of a tree selects, or why it fails. It can
// ask the same of a running mount, which may hold credentials that the asker lacks.
package explain

import (
	"context"
	"fmt"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/vfs"
)

// Path returns the funnel behind a path, and the error that listing or opening
// it meets. A view that plans well but cannot be listed gives both.
func Path(ctx context.Context, root vfs.Dir, path string) (string, error) {
	node, realPath, err := vfs.Walk(ctx, root, path)
	if err != nil {
		return "", err
	}
	explainer, ok := node.(vfs.Explainer)
	if !ok {
		description, err := try(ctx, node)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%s is %s. To see which files a filter leaves out, name its directory, such as where.id.gt.4/.\n", escape.Line(realPath), description), nil
	}
	funnel, err := explainer.Explain(ctx)
	if err == nil && vfs.KindOf(node) == vfs.KindDir {
		_, err = try(ctx, node)
	}
	return funnel, err
}

// try lists or opens a node, and describes it.
func try(ctx context.Context, node vfs.Node) (string, error) {
	switch node := node.(type) {
	case vfs.Dir:
		listing, err := node.List(ctx)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("a directory of %d entries", listing.Len()), nil
	case vfs.File:
		contents, err := node.Open(ctx)
		if err != nil {
			return "", err
		}
		defer contents.Close()
		return fmt.Sprintf("a file of %d bytes, which opens without error", contents.Size()), nil
	}
	return "a stream", nil
}
