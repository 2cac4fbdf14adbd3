package copying

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/vfs"
)

// A PartsDir is a directory that may list parts.
type PartsDir interface {
	// Parts returns the rows of all its parts, and their ending. That is empty if it lists anything else.
	Parts(ctx context.Context) (q rows.Query, ending string, err error)
}

func partsOf(ctx context.Context, dir vfs.Dir) (q rows.Query, ending string, err error) {
	if parts, ok := dir.(PartsDir); ok {
		q, ending, err = parts.Parts(ctx)
	}
	if err == nil && ending == "" {
		err = errNotParts()
	}
	return q, ending, err
}

func errNotParts() error {
	return fault.Invalid("--split is for a directory of parts: end the path with csv, csv.gz, jsonl or parquet")
}

// A split packs the rows of one folder into files of a bounded size.
type split struct {
	*dirCopy
	folder  string
	query   rows.Query
	ending  string
	version string // of all its rows; empty if they have none
	share   share

	unchanged int        // how many files it has already, if they are all there
	files     []*partial // the last may be open
}

// splitItems gives no file its name until all are written. They take the names of the last
// copy's files, so a failure on the way would otherwise leave a mix of the two.
func (d *dirCopy) splitItems(ctx context.Context, items []item) error {
	var splits []*split
	defer func() {
		for _, s := range splits {
			for _, file := range s.files {
				file.discard()
			}
		}
	}()
	for len(items) > 0 {
		n := 1
		for n < len(items) && path.Dir(items[n].path) == path.Dir(items[0].path) {
			n++
		}
		s, err := d.newSplit(ctx, items[:n])
		if err != nil {
			return err
		}
		splits, items = append(splits, s), items[n:]
	}
	const foldersAtOnce = 8
	err := parallel.Each(ctx, len(splits), foldersAtOnce, func(ctx context.Context, i int) error { return splits[i].pack(ctx, false) })
	hasRows := slices.ContainsFunc(splits, func(s *split) bool { return s.unchanged+len(s.files) > 0 })
	if err == nil && !hasRows && len(splits) > 0 {
		splits[0].version = "" // this file is wanted only while no other folder has rows
		err = splits[0].pack(ctx, true)
	}
	for _, s := range splits {
		if err == nil {
			err = s.publish()
		}
	}
	return err
}

// newSplit takes the parts of one folder.
func (d *dirCopy) newSplit(ctx context.Context, parts []item) (s *split, err error) {
	s = &split{dirCopy: d, folder: path.Dir(parts[0].path), share: share{Progress: &d.Progress}}
	s.query, s.ending, err = partsOf(ctx, parts[0].dir)
	if err != nil {
		return nil, err
	}
	version, isKnown := fmt.Sprint(d.options.Split), true
	for _, part := range parts {
		file, err := part.export(ctx)
		if err != nil {
			return nil, err
		}
		version, isKnown = hashOf(version+" "+file.Version), isKnown && file.Version != ""
		s.share.left += file.Weight
	}
	if isKnown {
		s.version = version
	}
	s.unchanged = s.countUnchanged()
	if s.unchanged == 0 {
		d.Progress.Work.Add(s.share.left)
	}
	return s, nil
}

func (s *split) name(i int) string {
	return path.Join(s.folder, fmt.Sprintf("part-%05d.%s", i, s.ending))
}

// versionOf tells the last file from the others, which is how a later copy knows that none is missing.
func (s *split) versionOf(i int, isLast bool) string {
	if s.version == "" {
		return ""
	}
	return fmt.Sprint(s.version, i, isLast)
}

func (s *split) countUnchanged() int {
	i := 0
	for s.ledger.has(s.name(i), s.versionOf(i, false)) {
		i++
	}
	if s.ledger.has(s.name(i), s.versionOf(i, true)) {
		return i + 1
	}
	return 0
}

// pack writes no file if there are no rows, unless it is told to.
func (s *split) pack(ctx context.Context, evenIfEmpty bool) error {
	if s.unchanged > 0 {
		return nil
	}
	defer s.share.finish()
	if s.ending == "parquet" {
		return s.packParquet(ctx, evenIfEmpty)
	}
	return s.packText(ctx, evenIfEmpty)
}

// create begins the next file.
func (s *split) create() (*partial, error) {
	file, err := s.createPartial(s.root, stateDir, &s.share)
	if err == nil {
		s.files = append(s.files, file)
	}
	return file, err
}

func (s *split) finish(file *partial) error { return file.close(time.Time{}) }

func (s *split) tooLarge(what string, size int64) error {
	return fault.Invalid("%s makes a file of %d bytes, which is more than --split %d; give a larger size", what, size, s.options.Split)
}

func (s *split) publish() error {
	for i, file := range s.files {
		if err := s.ledger.publish(file, s.name(i), s.versionOf(i, i == len(s.files)-1)); err != nil {
			return err
		}
	}
	for i := range s.unchanged + len(s.files) {
		s.paths = append(s.paths, s.name(i))
	}
	s.copied += len(s.files)
	return nil
}
