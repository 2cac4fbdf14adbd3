package directory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"icebergfs/internal/catalog"
	"icebergfs/internal/fault"
	"icebergfs/internal/storage"
)

const maxHintSize = 4096

// A place is where one table keeps its metadata files.
type place struct {
	store       storage.Store
	dir         string // empty if the metadata files are not in a folder named metadata
	metadataDir string
	pinned      string // the file that the user named, if any
}

func tableAt(store storage.Store, dir string) *place {
	return &place{store: store, dir: dir, metadataDir: join(dir, "metadata")}
}

func tableWithMetadataIn(store storage.Store, metadataDir string) *place {
	if dir, name := split(metadataDir); name == "metadata" {
		return tableAt(store, dir)
	}
	return &place{store: store, metadataDir: metadataDir}
}

// load makes a second attempt if a writer deletes a file between our finding and reading it.
func (p *place) load(ctx context.Context, previous *catalog.Table) (*catalog.Table, error) {
	table, err := p.current(ctx, previous)
	if isAbsent(err) {
		table, err = p.current(ctx, previous)
	}
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.MetadataLocation == table.MetadataLocation &&
		previous.Caveat == table.Caveat && bytes.Equal(previous.Metadata, table.Metadata) {
		return previous, nil
	}
	return table, nil
}

func (p *place) current(ctx context.Context, previous *catalog.Table) (*catalog.Table, error) {
	if p.pinned != "" {
		file, err := p.store.Stat(ctx, join(p.metadataDir, p.pinned))
		if err != nil {
			return nil, err
		}
		file.Name = p.pinned
		return p.read(ctx, file, "", previous)
	}

	hint, err := p.store.ReadFresh(ctx, join(p.metadataDir, hintName), maxHintSize)
	if err != nil && !isAbsent(err) && !errors.Is(err, fault.ErrCorrupt) {
		return nil, err
	}
	stem := parseHint(hint)
	if naming, number := parseStem(stem); naming == renamed {
		file, caveat, err := p.probe(ctx, number)
		if err == nil {
			return p.read(ctx, file, caveat, previous)
		}
		if !isAbsent(err) {
			return nil, err
		}
	} else if stem != "" {
		file, err := p.find(ctx, stem)
		if err == nil {
			return p.readHinted(ctx, file, previous)
		}
		if !isAbsent(err) {
			return nil, err
		}
	}
	return p.guess(ctx, stem, previous)
}

// probe walks on from a numeric hint, which lags when a writer fails to update it.
func (p *place) probe(ctx context.Context, number uint64) (file storage.Entry, caveat string, err error) {
	file, err = p.find(ctx, renamedStem(number))
	for err == nil {
		number++
		next, err := p.find(ctx, renamedStem(number))
		switch {
		case isAbsent(err):
			return file, "", nil
		case errors.Is(err, fs.ErrPermission): // S3's answer for a missing key, without the right to list
			return file, fmt.Sprintf("%s may lag: storage refused to say whether version %d exists", hintName, number), nil
		case err != nil:
			return file, "", err
		}
		file = next
	}
	return file, "", err
}

// find looks for a stem under all its suffixes at once, to pay for one round trip.
func (p *place) find(ctx context.Context, stem string) (storage.Entry, error) {
	files, errs := make([]storage.Entry, len(suffixes)), make([]error, len(suffixes))
	var group sync.WaitGroup
	for i, suffix := range suffixes {
		group.Go(func() {
			files[i], errs[i] = p.store.Stat(ctx, join(p.metadataDir, stem+suffix))
			files[i].Name = stem + suffix
		})
	}
	group.Wait()
	var worst error
	for i := len(files) - 1; i >= 0; i-- {
		if errs[i] == nil {
			return files[i], nil
		}
		if worst == nil || isAbsent(worst) {
			worst = errs[i]
		}
	}
	return storage.Entry{}, worst
}

// readHinted obeys a hint that names a file. Catalogs do not keep such a hint
// up, so a later file beside it earns a caveat.
func (p *place) readHinted(ctx context.Context, hinted storage.Entry, previous *catalog.Table) (*catalog.Table, error) {
	entries, err := p.store.List(ctx, p.metadataDir)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	stem, _ := cutSuffix(hinted.Name)
	naming, highest := parseStem(stem)
	caveat := ""
	for _, file := range metadataFiles(entries) {
		if file.naming == naming && file.number > highest {
			highest = file.number
			caveat = fmt.Sprintf("%s names %s, yet %s exists: the hint is stale or that commit failed", hintName, hinted.Name, file.Name)
		}
	}
	return p.read(ctx, hinted, caveat, previous)
}

func (p *place) read(ctx context.Context, file storage.Entry, caveat string, previous *catalog.Table) (*catalog.Table, error) {
	version := fingerprint(file)
	if previous != nil && previous.Version == version && previous.Caveat == caveat {
		return previous, nil
	}
	text, err := catalog.ReadMetadata(ctx, p.store, join(p.metadataDir, file.Name))
	if err != nil {
		return nil, err
	}
	return p.state(file.Name, text, version, caveat), nil
}

func (p *place) state(name string, text []byte, version, caveat string) *catalog.Table {
	return &catalog.Table{
		Metadata: text, MetadataLocation: join(p.metadataDir, name),
		Dir: p.dir, Caveat: caveat, Store: p.store, Version: version,
	}
}

// fingerprint is more than the name, which a table made again would reuse.
func fingerprint(file storage.Entry) string {
	return fmt.Sprintf("%s %d %d", file.Name, file.Size, file.ModTime.UnixNano())
}
