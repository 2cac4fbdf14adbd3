package explain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// To ask a running mount about the path a/b, a program reads the made-up file
// .icebergfs-explain/_a/_b/answer. An extended attribute would not do, since it
// needs a path that resolves, and its length is limited.
const (
	questionsName = ".icebergfs-explain"
	elementPrefix = "_" // so that the kernel does not act on "..", and no name is taken for answerName
	answerName    = "answer"
)

type reply struct {
	Funnel, Error      string
	Invalid, Transient bool
}

// Ask is Path for a path in the mount at mountPoint.
func Ask(mountPoint, pathInMount string) (string, error) {
	name := path.Join(mountPoint, questionsName)
	for element := range strings.SplitSeq(pathInMount, "/") {
		name = path.Join(name, elementPrefix+element)
	}
	text, err := os.ReadFile(path.Join(name, answerName))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("the mount at %s does not answer: %w", mountPoint, pathErr.Err)
	}
	var r reply
	if err := json.Unmarshal(text, &r); err != nil {
		return "", fmt.Errorf("the answer of the mount at %s: %w", mountPoint, err)
	}
	switch {
	case r.Invalid:
		err = fault.Invalid("%s", r.Error)
	case r.Transient:
		err = fault.Transient("%s", r.Error)
	case r.Error != "":
		err = errors.New(r.Error)
	}
	return r.Funnel, err
}

// Answering returns a tree that, once mounted, answers Ask.
func Answering(root vfs.Root) vfs.Root {
	return answeringRoot{root}
}

type answeringRoot struct{ vfs.Root }

func (r answeringRoot) Mounted(ctx context.Context, mountPoint, subtree string) (vfs.Dir, error) {
	top, err := r.Root.Mounted(ctx, mountPoint, subtree)
	return answeringDir{top}, err
}

type answeringDir struct{ vfs.Dir }

func (d answeringDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if name == questionsName {
		return question{top: d.Dir}, nil
	}
	return d.Dir.Lookup(ctx, name)
}

// A question is a directory that stands for the path gathered so far.
type question struct {
	top  vfs.Dir
	path string
}

func (question) Attr(context.Context) (vfs.Attr, error) { return vfs.Attr{}, nil }

func (question) List(context.Context) (vfs.Listing, error) {
	return nil, fault.Invalid("%s is for `icebergfs explain`", questionsName)
}

func (q question) Lookup(_ context.Context, name string) (vfs.Node, error) {
	if name == answerName {
		return answer(q), nil
	}
	element, ok := strings.CutPrefix(name, elementPrefix)
	if !ok {
		return nil, fault.NotFound("%s is for `icebergfs explain`", questionsName)
	}
	return question{q.top, strings.TrimPrefix(q.path+"/"+element, "/")}, nil
}

type answer question

func (answer) Attr(context.Context) (vfs.Attr, error) { return vfs.Attr{}, nil }

func (a answer) Open(ctx context.Context) (storage.File, error) {
	funnel, err := Path(ctx, a.top, a.path)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	r := reply{Funnel: funnel, Invalid: errors.Is(err, fs.ErrInvalid), Transient: errors.Is(err, fault.ErrTransient)}
	if err != nil {
		r.Error = err.Error()
	}
	text, err := json.Marshal(r)
	return storage.BytesFile(text), err
}
