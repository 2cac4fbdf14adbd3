package plans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/report/hive"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/vfs"
)

// Levels returns the levels of Hive folders with those names, or with no names the usual ones.
func (s Selection) Levels(ctx context.Context, names []string) ([]hive.Level, error) {
	plan, partitions, err := s.partitions(ctx)
	if err != nil {
		return nil, err
	}
	namer := hive.Namer{Table: plan.Table.Table, Schema: s.query.Source.Revision.Schema}
	if names == nil {
		return namer.Usual(partitions), nil
	}
	levels, err := namer.Named(names, partitions)
	if open, ok := errors.AsType[*hive.Undecided](err); ok {
		name, nameErr := planned{plan}.Name(ctx, int(open.Partitions[0].Indexes[0]), "")
		if nameErr != nil {
			return nil, nameErr
		}
		return nil, fault.Invalid("%v, such as %s; partitions.tsv lists the partitions, and where= can leave those out", err, name)
	}
	return levels, err
}

func (s Selection) partitions(ctx context.Context) (*funnel.Plan, []*funnel.Partition, error) {
	plan, err := s.Plan(ctx)
	if err != nil {
		return nil, nil, err
	}
	partitions, err := memo.Load(ctx, plan.Scan.Cache, memo.KeyOf("partitions", s.key), func(ctx context.Context) (_ []*funnel.Partition, size int64, _ error) {
		partitions, err := plan.Partitions(ctx)
		for _, p := range partitions {
			size += p.Footprint()
		}
		return partitions, size, err
	})
	return plan, partitions, err
}

// Folders returns those of a level, sorted by name.
func (s Selection) Folders(ctx context.Context, level *hive.Level) ([]hive.Folder, error) {
	if err := s.CheckStored(ctx); err != nil {
		return nil, err
	}
	return memo.Load(ctx, s.Table.Env().Cache, memo.KeyOf("folders", s.key, level), func(ctx context.Context) ([]hive.Folder, int64, error) {
		plan, partitions, err := s.partitions(ctx)
		if err != nil {
			return nil, 0, err
		}
		folders, err := level.Folders(partitions)
		return folders, 128*int64(len(folders)) + 4*int64(plan.Len()), err
	})
}

// Folder returns the one of that name.
func (s Selection) Folder(ctx context.Context, level *hive.Level, name string) (hive.Folder, error) {
	folders, err := s.Folders(ctx, level)
	if err != nil {
		return hive.Folder{}, err
	}
	i, found := slices.BinarySearchFunc(folders, name, func(f hive.Folder, name string) int { return strings.Compare(f.Name, name) })
	if !found {
		return hive.Folder{}, fmt.Errorf("%w; %w", grammar.NoSuchName(name), vfs.ErrNoRows)
	}
	return folders[i], nil
}
