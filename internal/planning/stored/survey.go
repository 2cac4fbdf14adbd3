package stored

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/storage"
)

// A Survey holds a table's inventory against a listing of its location.
//
// Someone may remove what it calls unreferenced, so a file in doubt is set aside instead:
//   - A version hint, and a hidden name such as a checksum's or _delta_log. No metadata names those.
//   - All under a folder that has metadata files of its own, which is another table.
//   - A file with the name of one that the table uses, unless that one was seen in its own place with
//     another time. A place has more spellings than can be known: links, mounts, a name node's aliases.
//   - A metadata file that is not older than the table's own, or has another table-uuid. Since
//     that may name any of the others, they are then all set aside.
type Survey struct {
	Usage
	Location string
	Time     time.Time

	// ListingError says why the location could not be listed. All below is then empty.
	ListingError error

	Unreferenced []Stray // by URI
	SetAside     Amount
	Doubtful     []Stray // those set aside that are neither a file of the table under another spelling, nor a neighbour's
	Unseen       int64   // data and delete files that were not in the listing
	Rival        string  // a metadata file that may be of a later state, or of another table
}

// A Stray is a stored file that no metadata names.
type Stray struct {
	URI      string
	Size     int64
	Modified time.Time
}

const (
	bytesPerStray = 64

	// Enough to hide the latency of an object store.
	requestsInFlight = 64
)

// Footprint is the memory that the survey takes.
func (s *Survey) Footprint() int64 {
	size := int64(1024 + 128*len(s.ByRef))
	for _, stray := range slices.Concat(s.Unreferenced, s.Doubtful) {
		size += bytesPerStray + int64(len(stray.URI))
	}
	return size
}

// A surveyor makes a Survey.
type surveyor struct {
	*Survey
	table     *funnel.Table
	inventory *Inventory
	memory    memo.Lease

	mu      sync.Mutex
	seenAt  []int64          // by file of the inventory: its stored time, or 0 if it has not been seen
	sizes   map[uint32]int64 // of the unsized ones
	strays  []Stray
	folders []string // that are yet to be listed
}

// TakeSurvey lists the table's location as it is now.
func TakeSurvey(ctx context.Context, t *funnel.Table) (*Survey, error) {
	return memo.Run(ctx, t.Cache(), func(ctx context.Context) (*Survey, error) { return survey(ctx, t) })
}

func survey(ctx context.Context, t *funnel.Table) (*Survey, error) {
	inventory, err := TakeInventory(ctx, t, nil)
	if err != nil {
		return nil, err
	}
	location := strings.TrimSuffix(cmp.Or(t.Source.Dir, t.Location), "/")
	memory, err := t.Cache().Reserve(ctx, "the listing of "+location, 0)
	if err != nil {
		return nil, err
	}
	defer memory.Release()
	if err := memory.Add(ctx, 8*int64(len(inventory.files))); err != nil {
		return nil, err
	}
	s := &surveyor{
		Survey: &Survey{Location: location, Time: time.Now()}, table: t, inventory: inventory, memory: memory,
		seenAt: make([]int64, len(inventory.files)), sizes: map[uint32]int64{},
	}
	s.ListingError = s.walk(ctx)
	if s.ListingError == nil {
		if err := s.judgeStrays(ctx); err != nil {
			return nil, err
		}
	} else if ctx.Err() != nil || errors.Is(s.ListingError, syscall.ENOMEM) {
		return nil, s.ListingError
	}
	if err := s.measureUnseen(ctx); err != nil {
		return nil, err
	}
	s.Usage = inventory.usage(t, func(file uint32) (int64, bool) {
		size, exists := s.sizes[file]
		return size, exists
	})
	return s.Survey, nil
}

// maxDepth ends a walk through links that lead in a circle.
const maxDepth = 32

func (s *surveyor) walk(ctx context.Context) error {
	if s.Location == "" {
		return fault.Corrupt("the table's metadata gives no location")
	}
	s.folders = []string{s.Location}
	for depth := 0; len(s.folders) > 0; depth++ {
		level := s.folders
		s.folders = nil
		if depth > maxDepth {
			return fault.Unsupported("%s lies more than %d folders deep; a link may lead in a circle", level[0], maxDepth)
		}
		err := parallel.Each(ctx, len(level), requestsInFlight, func(ctx context.Context, i int) error {
			err := storage.ListFlat(ctx, s.table.Source.Store, level[i], func(entries []storage.Entry) error {
				return s.memory.Add(ctx, s.seeAll(level[i], entries))
			})
			if depth > 0 && errors.Is(err, fs.ErrNotExist) { // a folder may just have been removed
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// seeAll takes in the listing of a folder, and returns the memory that it keeps.
func (s *surveyor) seeAll(folder string, entries []storage.Entry) (kept int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		uri := folder + "/" + entry.Name
		if entry.IsDir {
			s.folders = append(s.folders, uri)
		} else if s.see(uri, entry) {
			continue
		}
		kept += bytesPerStray + int64(len(uri))
	}
	return kept
}

// see reports whether the inventory has the file.
func (s *surveyor) see(uri string, entry storage.Entry) bool {
	i, known := s.inventory.index[funnel.IDOf(uri)]
	if !known {
		s.strays = append(s.strays, Stray{uri, entry.Size, entry.ModTime})
		return false
	}
	s.seenAt[i] = stamp(entry.ModTime)
	if s.inventory.unsized[i] != "" {
		s.sizes[i] = entry.Size
	}
	return true
}

// stamp is never 0.
func stamp(t time.Time) int64 { return t.UnixNano() | 1 }

// measureUnseen asks for the sizes that neither the metadata nor the listing gave.
func (s *surveyor) measureUnseen(ctx context.Context) error {
	unseen := slices.DeleteFunc(slices.Collect(maps.Keys(s.inventory.unsized)), func(i uint32) bool { return s.seenAt[i] != 0 })
	return parallel.Each(ctx, len(unseen), requestsInFlight, func(ctx context.Context, i int) error {
		entry, err := s.table.Source.Store.Stat(ctx, s.inventory.unsized[unseen[i]])
		if errors.Is(err, fs.ErrNotExist) { // the log outlives the files in it
			return nil
		} else if err != nil {
			entry.Size = manifest.Unknown
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sizes[unseen[i]] = entry.Size
		return ctx.Err()
	})
}

var (
	metadataName    = regexp.MustCompile(`\.metadata\.json(\.gz)?$`)
	metadataVersion = regexp.MustCompile(`^v?(\d+)[-.]`)
	tableUUID       = regexp.MustCompile(`"table-uuid"\s*:\s*"([^"]*)"`)

	// hiddenName is Hadoop's rule, but for the folder of a partition field.
	hiddenName = regexp.MustCompile(`/[._][^/=]*(/|$)|/[._][^/]*$|/version-hint\.text$|\.crc$|_\$folder\$$`)
)

func (s *surveyor) judgeStrays(ctx context.Context) error {
	slices.SortFunc(s.strays, func(a, b Stray) int { return cmp.Compare(a.URI, b.URI) })
	namesakes := map[uint64][]int64{} // for the name of each stray, when the table's files of that name were stored
	for _, stray := range s.strays {
		namesakes[nameHash(stray.URI)] = nil
	}
	for i, f := range s.inventory.files {
		if times, shared := namesakes[f.name]; shared {
			namesakes[f.name] = append(times, s.seenAt[i])
		}
		if s.seenAt[i] == 0 && f.role <= DeleteFile {
			s.Unseen++
		}
	}
	for _, times := range namesakes {
		slices.Sort(times)
	}
	isNamesake := func(stray Stray) bool {
		_, unseen := slices.BinarySearch(namesakes[nameHash(stray.URI)], 0)
		_, sameTime := slices.BinarySearch(namesakes[nameHash(stray.URI)], stamp(stray.Modified))
		return unseen || sameTime
	}
	isHidden := func(stray Stray) bool { return hiddenName.MatchString(stray.URI[len(s.Location):]) }

	neighbours := map[string]bool{} // the folders of other tables, below the location
	var earlier []Stray
	for _, stray := range s.strays {
		below := stray.URI[len(s.Location):]
		if !metadataName.MatchString(below) {
			continue
		}
		if home := strings.TrimSuffix(path.Dir(below), "/metadata"); len(home) > 1 {
			neighbours[home] = true
		} else if s.isEarlierState(stray) {
			earlier = append(earlier, stray)
		} else if !isNamesake(stray) && !isHidden(stray) {
			s.Rival = stray.URI
		}
	}
	if err := s.findOtherTable(ctx, earlier); err != nil {
		return err
	}
	for _, stray := range s.strays {
		isAnother := isNamesake(stray)
		for dir := path.Dir(stray.URI[len(s.Location):]); len(dir) > 1 && !isAnother; dir = path.Dir(dir) {
			isAnother = neighbours[dir]
		}
		if !isAnother && s.Rival == "" && !isHidden(stray) {
			s.Unreferenced = append(s.Unreferenced, stray)
			continue
		}
		s.SetAside = s.SetAside.Plus(Amount{1, stray.Size})
		if !isAnother {
			s.Doubtful = append(s.Doubtful, stray)
		}
	}
	return nil
}

// findOtherTable looks at the start of the latest of those metadata files. A table may leave thousands behind.
func (s *surveyor) findOtherTable(ctx context.Context, files []Stray) error {
	const most, headSize = 64, 1024
	slices.SortStableFunc(files, func(a, b Stray) int { return b.Modified.Compare(a.Modified) })
	return parallel.Each(ctx, min(len(files), most), requestsInFlight, func(ctx context.Context, i int) error {
		file, err := s.table.Source.Store.Open(ctx, files[i].URI)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		defer file.Close()
		head := make([]byte, min(file.Size(), headSize))
		if _, err := file.ReadAt(ctx, head, 0); err != nil {
			return err
		}
		if match := tableUUID.FindSubmatch(head); match != nil && string(match[1]) != s.table.UUID {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.Rival = max(s.Rival, files[i].URI)
		}
		return nil
	})
}

// isEarlierState reports whether a metadata file comes before the table's own, by the number in its name.
func (s *surveyor) isEarlierState(file Stray) bool {
	version := func(uri string) int {
		if match := metadataVersion.FindStringSubmatch(path.Base(uri)); match != nil {
			n, _ := strconv.Atoi(match[1]) // too great a number is the greatest
			return n
		}
		return manifest.Unknown
	}
	theirs := version(file.URI)
	return theirs >= 0 && theirs < version(s.table.Source.MetadataLocation)
}
