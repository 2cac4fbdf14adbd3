package snapshotview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/report/hive"
	"icebergfs/internal/schema"
	"icebergfs/internal/vfs"
)

// usualFolders is partitions/.
func usualFolders(ctx context.Context, v view, _ string) (view, error) {
	plan, partitions, err := v.partitions(ctx)
	if err != nil {
		return v, err
	}
	return v.withLevels(hive.Namer{Table: plan.Table.Table, Schema: v.revision.Schema}.Usual(partitions))
}

// namedFolders is by=.
func namedFolders(ctx context.Context, v view, text string) (view, error) {
	names, err := rows.SplitNames("by", text)
	if err != nil {
		return v, err
	}
	plan, partitions, err := v.partitions(ctx)
	if err != nil {
		return v, err
	}
	levels, err := hive.Namer{Table: plan.Table.Table, Schema: v.revision.Schema}.Named(names, partitions)
	if open, ok := errors.AsType[*hive.Undecided](err); ok {
		f, fileErr := plan.File(ctx, int(open.Partitions[0].Indexes[0]))
		if fileErr != nil {
			return v, fileErr
		}
		return v, fault.Invalid("%v, such as %s; partitions.tsv lists the partitions, and where= can leave those out", err, nameOf(f))
	} else if err != nil {
		return v, err
	}
	return v.withLevels(levels)
}

func (v view) withLevels(levels []hive.Level) (view, error) {
	// A folder above has given its column already.
	v.levels = slices.DeleteFunc(levels, func(l hive.Level) bool { return l.IsColumn && slices.Contains(v.hidden, l.SourceID) })
	// The levels follow the table's spec, which may change.
	v.Identity, v.Recheck = memo.KeyOf("levels", v.Identity, v.levels).Digest(), true
	return v, cmp.Or(v.canNarrow(), v.checkFileColumns())
}

func (v view) partitions(ctx context.Context) (*funnel.Plan, []*funnel.Partition, error) {
	plan, err := v.files(ctx)
	if err != nil {
		return nil, nil, err
	}
	partitions, err := memo.Load(ctx, v.table.env.Cache, memo.KeyOf("partitions", v.key), func(ctx context.Context) (_ []*funnel.Partition, size int64, _ error) {
		partitions, err := plan.Partitions(ctx)
		for _, p := range partitions {
			size += p.Footprint()
		}
		return partitions, size, err
	})
	return plan, partitions, err
}

// A folderListing is sorted by name.
type folderListing []hive.Folder

func (l folderListing) Len() int { return len(l) }

func (l folderListing) Entry(_ context.Context, i int) (vfs.Entry, error) {
	return vfs.Entry{Name: l[i].Name, Kind: vfs.KindDir}, nil
}

// folders returns those of the view's next level.
func (v view) folders(ctx context.Context) (folderListing, error) {
	return memo.Load(ctx, v.table.env.Cache, memo.KeyOf("folders", v.key, v.levels[0]), func(ctx context.Context) (folderListing, int64, error) {
		plan, partitions, err := v.partitions(ctx)
		if err != nil {
			return nil, 0, err
		}
		folders, err := v.levels[0].Folders(partitions)
		return folders, 128*int64(len(folders)) + 4*int64(plan.Len()), err
	})
}

// folder returns the Hive folder of that name, or nil. A field may be called "where" or "limit", so folders come first.
func (v view) folder(ctx context.Context, name string) (vfs.Node, error) {
	if len(v.levels) == 0 || !strings.HasPrefix(name, v.levels[0].Prefix()) {
		return nil, nil
	}
	folders, err := v.folders(ctx)
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(folders, name, func(f hive.Folder, name string) int { return strings.Compare(f.Name, name) })
	if !found {
		return nil, fmt.Errorf("%w; there are folders only for the values that are listed here", noSuchName(name))
	}
	level := v.levels[0]
	folder := v.subset("folder", memo.KeyOf("folder", level, name), func(ctx context.Context, plan *funnel.Plan) (*funnel.Plan, error) {
		folders, err := v.folders(ctx) // again, so that an inode does not hold on to them
		if err != nil {
			return nil, err
		}
		return plan.Only("in "+name, folders[i].Subset), nil
	})
	folder.path, folder.levels, folder.Recheck = v.path+"/"+name, v.levels[1:], false
	if level.IsColumn {
		folder.hidden = append(slices.Clip(v.hidden), level.SourceID)
	}
	return folder, v.canNarrow()
}

// fileColumns are the columns of the view's files or parts.
func (v view) fileColumns() []schema.Field {
	if len(v.hidden) == 0 {
		return v.columns()
	}
	return rows.Without(v.columns(), v.hidden)
}

// checkFileColumns fails if the folders would give every column, and leave their files none.
func (v view) checkFileColumns() error {
	given := slices.Clone(v.hidden)
	for _, l := range v.levels {
		if l.IsColumn {
			given = append(given, l.SourceID)
		}
	}
	listsFiles := !v.isShaped() && (!v.raw || v.parts != "")
	if len(given) > 0 && listsFiles && len(rows.Without(v.columns(), given)) == 0 {
		return fault.Invalid("the folders' names would give every column, and leave the files none; select another column, or name fewer levels with by=")
	}
	return nil
}

// asFiles returns the view under the schema of its data files.
func (v view) asFiles() view {
	if len(v.hidden) > 0 && !v.isShaped() && !v.raw {
		v.revision.Schema = &schema.Schema{ID: v.revision.Schema.ID, Fields: v.fileColumns()}
	}
	return v
}
