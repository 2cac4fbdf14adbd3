package plans

import (
	"cmp"
	"context"
	"iter"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
)

// A List is data files in listing order, wherever their plan came from.
type List interface {
	Len() int

	// Name returns the name of a file's part, or with no ending that of the file itself.
	Name(ctx context.Context, i int, ending scan.Format) (string, error)

	// Paths yields every file's path as its manifest spells it, and stops after an error.
	Paths(ctx context.Context) iter.Seq2[Path, error]

	// File returns all that is needed to read a file, and the time that stat shows for it.
	File(ctx context.Context, i int) (*scan.File, time.Time, error)

	// Scans yields the files from that index on, and stops after an error.
	Scans(ctx context.Context, first int) iter.Seq2[*scan.File, error]
}

// A Path is good until the next one is yielded.
type Path struct {
	Bytes  []byte
	Format scan.Format
}

// Files are a List and the means to read it.
type Files struct {
	List
	Key   memo.Key // names the list
	State *funnel.Table
	Table *scan.Table
}

// Files is FilesIn on the table as it is now.
func (s Selection) Files(ctx context.Context) (Files, error) {
	state, err := s.Table.LastGood(ctx)
	if err != nil {
		return Files{}, err
	}
	return s.FilesIn(ctx, state)
}

// FilesIn returns the selected files.
func (s Selection) FilesIn(ctx context.Context, state *funnel.Table) (Files, error) {
	if IsDelegated(state) {
		plan, err := s.Delegated(ctx, state)
		if err != nil {
			return Files{}, err
		}
		return Files{delegatedList{plan}, plan.Key, state, plan.Table}, nil
	}
	plan, err := s.PlanIn(ctx, state)
	if err != nil {
		return Files{}, err
	}
	return Files{planned{plan}, s.key, state, plan.Scan}, nil
}

// NameOf is List.Name for a file of the funnel's plan.
func NameOf(f funnel.File, ending scan.Format) string {
	return filename.Of(f.AppendPath(make([]byte, 0, 512)), cmp.Or(ending, f.Format()))
}

// planned is the List of the funnel's plan.
type planned struct{ *funnel.Plan }

func (p planned) Name(ctx context.Context, i int, ending scan.Format) (string, error) {
	f, err := p.Plan.File(ctx, i)
	if err != nil {
		return "", err
	}
	return NameOf(f, ending), nil
}

func (p planned) Paths(ctx context.Context) iter.Seq2[Path, error] {
	return func(yield func(Path, error) bool) {
		var path Path
		for f, err := range p.Files(ctx) {
			if err == nil {
				path = Path{f.AppendPath(path.Bytes[:0]), f.Format()}
			}
			if !yield(path, err) {
				return
			}
		}
	}
}

// File dates a file by its own commit or its latest delete. rsync takes a file of
// the same size and second for unchanged, while a rename has no time and two
// deletes may share a second: so those set the time back by a little.
func (p planned) File(ctx context.Context, i int) (*scan.File, time.Time, error) {
	f, err := p.Plan.File(ctx, i)
	if err != nil {
		return nil, time.Time{}, err
	}
	file, err := f.Scan(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	at, mark := Committed(p.Table, f.SnapshotID()), int64(p.Revision.Schema.ID)
	deletes, err := f.Deletes(ctx)
	for _, d := range deletes {
		if deleted := Committed(p.Table, d.SnapshotID); deleted.After(at) {
			at = deleted
		}
		mark += max(d.Rows, 1)
	}
	return file, at.Add(-time.Duration(mark%3600) * time.Second), err
}

// Committed returns the time of a commit. One that has expired is dated 2000, since any
// real time that is left would move with each expiry, and make rsync copy again.
func Committed(state *funnel.Table, snapshotID int64) time.Time {
	if s := state.Snapshot(snapshotID); s != nil {
		return s.Time()
	}
	return expiredTime
}

var expiredTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
