package nodes

import (
	"cmp"
	"context"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/tree/ahead"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// A fileListing has a name for each data file, which it makes when it is asked for.
type fileListing struct {
	plans.List
	ending scan.Format
	mixed  bool // the data files are of several formats
}

func (l fileListing) Entry(ctx context.Context, i int) (vfs.Entry, error) {
	name, err := l.Name(ctx, i, l.ending)
	return vfs.Entry{Name: name}, err
}

func (v view) listable(ctx context.Context) (plans.Files, error) {
	if err := v.query.CheckListable(); err != nil {
		return plans.Files{}, err
	}
	if v.query.Form.Parts == "" {
		if err := v.selection.CheckStored(ctx); err != nil {
			return plans.Files{}, err
		}
	}
	return v.selection.Files(ctx)
}

func (v view) listing(ctx context.Context) (fileListing, error) {
	files, err := v.listable(ctx)
	if err != nil {
		return fileListing{}, err
	}
	index, err := files.Index(ctx)
	if err != nil {
		return fileListing{}, err
	} else if index.Twice != "" {
		return fileListing{}, fault.Unsupported("the snapshot holds %s twice, which a directory cannot show; rows.* and export.* still work", index.Twice)
	}
	return fileListing{files.List, v.query.Form.Parts, index.Mixed}, nil
}

// indexOf finds a name of that listing.
func (v view) indexOf(ctx context.Context, name string) (plans.Files, int, error) {
	if _, isFile := filename.HashIn(name); !isFile {
		return plans.Files{}, 0, grammar.NoSuchName(name)
	}
	files, err := v.listable(ctx)
	if err != nil {
		return files, 0, err
	}
	i, err := files.Find(ctx, name, v.query.Form.Parts)
	return files, i, err
}

// An entry is one data file of a view.
type entry struct {
	index    int
	file     *scan.File
	modified time.Time
}

func (v view) entryAt(ctx context.Context, files plans.Files, i int) (entry, error) {
	file, modified, err := files.File(ctx, i)
	if err != nil {
		return entry{}, err
	}
	if v.query.Form.Raw {
		file.Deletes = nil
	}
	if v.query.Form.Parts == "" {
		file.Residual = nil // a whole file is the same under any filter
	}
	return entry{i, file, modified}, nil
}

func (v view) entry(ctx context.Context, name string) (plans.Files, entry, error) {
	files, i, err := v.indexOf(ctx, name)
	if err != nil {
		return files, entry{}, err
	}
	e, err := v.entryAt(ctx, files, i)
	return files, e, err
}

// contents names what a file or a part holds, in any process and in any snapshot that has it. cp keeps it on disk.
func (v view) contents(files plans.Files, file *scan.File) memo.Key {
	form := v.query.Form
	return memo.KeyOf("contents", files.State.UUID, file, form.Parts, form.Raw, v.query.FileFields(), files.Table.NameMapping, v.door.inertText)
}

// export hands out a listed file, and gives nil for any other name.
func (v view) export(ctx context.Context, name string, writer func(plans.Files, entry) vfs.WriteFunc) (*vfs.Export, error) {
	if _, isFile := filename.HashIn(name); !isFile {
		return nil, nil
	}
	files, e, err := v.entry(ctx, name)
	if err != nil {
		return nil, err
	}
	return &vfs.Export{Version: v.contents(files, e.file).String(), Weight: e.file.Size, ModTime: e.modified, Write: writer(files, e)}, nil
}

func (v view) follower() *ahead.Follower {
	fresh := new(ahead.Follower)
	known, _, _ := v.door.followers.PeekOrAdd(v.query.Key(), fresh)
	return cmp.Or(known, fresh)
}

// workAhead tells the view's follower where its reader is. do is run on up to depth files after that.
func (v view) workAhead(index, depth, most int, do func(context.Context, plans.Files, entry)) {
	v.follower().Opened(v.door.Lifetime, index, ahead.Work{
		Most: most,
		Guess: func(ctx context.Context, last, index int) []int {
			if files, err := v.selection.Files(ctx); err == nil {
				return files.Following(ctx, last, index, depth)
			}
			return nil
		},
		Do: func(ctx context.Context, i int) {
			files, err := v.selection.Files(ctx)
			if err != nil {
				return
			}
			if e, err := v.entryAt(ctx, files, i); err == nil {
				do(ctx, files, e)
			}
		},
	})
}
