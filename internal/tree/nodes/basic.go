package nodes

import (
	"bytes"
	"context"
	"io"
	"syscall"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/vfs"
)

// A smallDir lists its members in order.
type smallDir struct {
	knownAttr
	advice  string // for a name that it lacks, if people take it for a view
	members []member
}

type member struct {
	name string
	node vfs.Node
}

func (d smallDir) Lookup(_ context.Context, name string) (vfs.Node, error) {
	for _, m := range d.members {
		if m.name == name {
			return m.node, nil
		}
	}
	return nil, d.missing(name)
}

func (d smallDir) missing(name string) error {
	if d.advice == "" {
		return grammar.NoSuchName(name)
	}
	return grammar.MissingOutsideView(name, d.advice)
}

func (d smallDir) List(context.Context) (vfs.Listing, error) {
	var list vfs.Entries
	for _, m := range d.members {
		list = append(list, vfs.Entry{Name: m.name, Kind: vfs.KindOf(m.node)})
	}
	return list, nil
}

// A link works out its target each time, since the kernel keeps nodes while branches move.
type link func(ctx context.Context) (target string, at time.Time, err error)

func (l link) Attr(ctx context.Context) (vfs.Attr, error) {
	target, at, err := l(ctx)
	return vfs.Attr{Size: int64(len(target)), ModTime: at}, err
}

func (l link) Target(ctx context.Context) (string, error) {
	target, _, err := l(ctx)
	return target, err
}

// checked fails the lookup of a link that leads nowhere.
func (l link) checked(ctx context.Context) (vfs.Node, error) {
	if _, err := l.Target(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// A liveFile follows the table. Its text is asked for at each look, and must not be changed afterwards.
type liveFile func(ctx context.Context) (text []byte, modified time.Time, err error)

func (f liveFile) Attr(ctx context.Context) (vfs.Attr, error) {
	text, modified, err := f(ctx)
	return vfs.Attr{Size: int64(len(text)), ModTime: modified}, err
}

func (f liveFile) Open(ctx context.Context) (storage.File, error) {
	text, _, err := f(ctx)
	return storage.BytesFile(text), err
}

func fixedText(text string, modified time.Time) liveFile {
	return func(context.Context) ([]byte, time.Time, error) { return []byte(text), modified, nil }
}

// cachedText returns what write writes, which must depend on nothing but key.
func (t *Tree) cachedText(ctx context.Context, key memo.Key, write vfs.WriteFunc) ([]byte, error) {
	return memo.Load(ctx, t.Env.Cache, key, func(ctx context.Context) ([]byte, int64, error) {
		var text bytes.Buffer
		err := write(ctx, &text)
		return text.Bytes(), int64(text.Cap()), err
	})
}

// An outdatedNode is the failure to open a file that was looked up before its
// table changed. The kernel then looks it up again, so it is not logged.
type outdatedNode struct{}

func (outdatedNode) Error() string { return "the table changed while the file was being opened" }
func (outdatedNode) Unwrap() error { return syscall.ESTALE }

// copyOf writes the file that open gives.
func copyOf(open func(context.Context) (storage.File, error)) vfs.WriteFunc {
	return func(ctx context.Context, w io.Writer) error {
		contents, err := open(ctx)
		if err != nil {
			return err
		}
		return vfs.WriteContents(ctx, w, contents)
	}
}

// measure opens a file for its size, and remembers it.
func (t *Tree) measure(ctx context.Context, key memo.Key, open func(context.Context) (storage.File, error)) (int64, error) {
	return memo.Load(ctx, t.Env.Cache, memo.KeyOf("size", key), func(ctx context.Context) (int64, int64, error) {
		file, err := open(ctx)
		if err != nil {
			return 0, 0, err
		}
		return file.Size(), 0, file.Close()
	})
}
