package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/router"
)

// rootProperties name the places where writers put files, besides the table's location.
var rootProperties = []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}

// mostConfirmed is how many of the files that a listing lacks are also asked for, before it is believed.
const mostConfirmed = 100

// A stock tells the sizes of stored files. Remote ones come from listings, each made when it is
// first needed: of all below one of the table's roots, or else of the file's own folder.
// The metadata was read before any listing, so a whole table's files are all in them.
type stock struct {
	store  storage.Store
	roots  []string
	anchor string // the metadata file
	memory memo.Lease

	mu       sync.Mutex
	listings map[string]*listing
}

type listing struct {
	once  sync.Once
	sizes map[funnel.FileID]int64
	err   error

	lacked   atomic.Int64
	misleads atomic.Bool // it lacks a file that is not missing
}

func newStock(table *funnel.Table, memory memo.Lease) *stock {
	s := &stock{store: table.Source.Store, roots: []string{cmp.Or(table.Source.Dir, table.Location)}, memory: memory, listings: map[string]*listing{}}
	s.anchor = table.Source.MetadataLocation
	for _, property := range rootProperties {
		if root := table.Properties[property]; root != "" {
			s.roots = append(s.roots, root)
		}
	}
	return s
}

func (s *stock) sizeOf(ctx context.Context, uri string) (int64, error) {
	l := s.listingOf(ctx, uri)
	if l == nil || l.err != nil {
		return s.ask(ctx, uri)
	}
	if size, listed := l.sizes[funnel.IDOf(uri)]; listed {
		return size, nil
	}
	if l.lacked.Add(1) > mostConfirmed && !l.misleads.Load() {
		return 0, fs.ErrNotExist
	}
	size, err := s.ask(ctx, uri)
	if !errors.Is(err, fs.ErrNotExist) {
		l.misleads.Store(true)
	}
	return size, err
}

// listingOf returns nil for a local file, which is as quick to ask for, and for a URI that a listing may spell otherwise.
func (s *stock) listingOf(ctx context.Context, uri string) *listing {
	if router.IsLocal(uri) {
		return nil
	}
	dir, isRoot := uri[:strings.LastIndexByte(uri, '/')], false
	for _, root := range s.roots {
		if _, isBelow := funnel.Below(root, uri); isBelow {
			dir, isRoot = strings.TrimSuffix(root, "/"), true
			break
		}
	}
	if _, path, _ := strings.Cut(uri, "://"); !fs.ValidPath(path) {
		return nil
	}
	s.mu.Lock()
	l := s.listings[dir]
	if l == nil {
		l = &listing{sizes: map[funnel.FileID]int64{}}
		s.listings[dir] = l
	}
	s.mu.Unlock()
	l.once.Do(func() { l.err = s.fill(ctx, l, dir, isRoot) })
	return l
}

func (s *stock) fill(ctx context.Context, l *listing, dir string, withFolders bool) (err error) {
	var counted int64
	add := func(page []storage.Entry) error {
		for _, entry := range page {
			if !entry.IsDir {
				l.sizes[funnel.IDOf(dir+"/"+entry.Name)] = entry.Size
			}
		}
		counted += funnel.BytesPerID * int64(len(page))
		return s.memory.Add(ctx, funnel.BytesPerID*int64(len(page)))
	}
	if withFolders {
		err = storage.Walk(ctx, s.store, dir, add)
	} else {
		var entries []storage.Entry
		entries, err = s.store.List(ctx, dir)
		err = cmp.Or(err, add(entries))
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) && counted == 0 {
		return nil
	}
	l.sizes = nil
	return cmp.Or(s.memory.Add(ctx, -counted), err)
}

func (s *stock) ask(ctx context.Context, uri string) (int64, error) {
	if !router.IsLocal(uri) {
		entry, err := s.store.Stat(ctx, uri)
		if err == nil && entry.IsDir {
			err = fs.ErrNotExist
		}
		return entry.Size, err
	}
	// Unlike Stat, Open looks for a path with no scheme on the table's own server.
	file, err := s.store.Open(ctx, uri)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Size(), nil
}

// doubt fails if this may be the wrong store, or a gateway that has lost its store: all files would then seem missing.
func (s *stock) doubt(ctx context.Context) error {
	l := s.listings[strings.TrimSuffix(s.roots[0], "/")]
	if _, isBelow := funnel.Below(s.roots[0], s.anchor); !isBelow || l == nil || l.err != nil || len(l.sizes) > 0 || l.misleads.Load() {
		return nil //nolint:nilerr // without a listing there is nothing to doubt
	}
	_, err := s.ask(ctx, s.anchor)
	if err == nil {
		return nil
	}
	return fault.Transient("storage shows nothing of the table, not even the metadata file that its catalog gave. "+
		"Either all was removed, or these settings reach the wrong store: %v", err)
}

// notes says if files had to be asked for one by one.
func (s *stock) notes() []string {
	for _, l := range s.listings {
		if l.err != nil {
			return []string{fmt.Sprintf("files were asked for one by one, which is slower, since a listing failed: %v", l.err)}
		}
	}
	return nil
}
