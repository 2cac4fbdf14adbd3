package s3server

import (
	"bytes"
	"context"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// pin returns a file whose bytes never change.
func pin(ctx context.Context, node vfs.Node) (_ vfs.Versioned, err error) {
	if stream, ok := node.(vfs.Stream); ok { // clients would believe its size of 0
		node, err = stream.AsFile(ctx)
	}
	if err != nil {
		return nil, err
	}
	if file, ok := node.(vfs.Versioned); ok {
		return file, nil
	}
	attr, err := node.Attr(ctx)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = vfs.Write(ctx, &text, node)
	attr.Size = int64(text.Len())
	return frozen{attr, text.Bytes()}, err
}

// frozen is the text that a small file which follows its table, such as history.tsv, had at one moment.
type frozen struct {
	attr vfs.Attr
	text []byte
}

func (f frozen) Attr(context.Context) (vfs.Attr, error)     { return f.attr, nil }
func (f frozen) Open(context.Context) (storage.File, error) { return storage.BytesFile(f.text), nil }
func (f frozen) Version() vfs.Version {
	return vfs.Version{Digest: memo.KeyOf("text", f.text).String()}
}
