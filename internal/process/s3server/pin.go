package s3server

import (
	"bytes"
	"context"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// pin returns a file whose bytes never change, and 32 hex digits that name them.
func pin(ctx context.Context, parent vfs.Dir, name, realPath string, node vfs.Node) (_ vfs.File, version string, taggable bool, err error) {
	file, _ := node.(vfs.File)
	if stream, ok := node.(vfs.Stream); ok { // clients would believe its size of 0
		file, err = stream.AsFile(ctx)
	}
	if err != nil {
		return nil, "", false, err
	}
	attr, err := file.Attr(ctx)
	if err != nil {
		return nil, "", false, err
	}
	if !attr.Immutable {
		var text bytes.Buffer
		err := vfs.Write(ctx, &text, file)
		attr.Size = int64(text.Len())
		return frozen{attr, text.Bytes()}, memo.KeyOf("text", text.Bytes()).String()[:32], false, err
	}
	contents := realPath
	if exporter, ok := parent.(vfs.Exporter); ok {
		export, err := exporter.Export(ctx, name)
		if err != nil {
			return nil, "", false, err
		}
		if export != nil && export.Version != "" {
			contents, taggable = export.Version, true
		}
	}
	return file, memo.KeyOf("object", contents, attr.Identity, attr.Size).String()[:32], taggable, nil
}

type frozen struct {
	attr vfs.Attr
	text []byte
}

func (f frozen) Attr(context.Context) (vfs.Attr, error)     { return f.attr, nil }
func (f frozen) Open(context.Context) (storage.File, error) { return storage.BytesFile(f.text), nil }
