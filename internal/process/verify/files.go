package verify

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"iter"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
)

// A role is what a file is to its table.
type role uint8

const (
	dataFile role = iota
	deleteFile
	manifestFile
	manifestList
	statisticsFile
)

func (r role) String() string {
	return [...]string{"data file", "delete file", "manifest", "manifest list", "statistics file"}[r]
}

// A harm is a kind of damage.
type harm uint8

const (
	missing harm = iota
	resized
	altered
)

func (h harm) String() string { return [...]string{"missing", "of the wrong size", "altered"}[h] }

// A fileSet is every file that has been met, and the snapshots that need each. It holds no
// URIs: those of the damaged files go to a log, which spills to disk, so that a million fit.
type fileSet struct {
	memory memo.Lease

	numbers  map[funnel.FileID]uint32
	files    []file
	sets     []*metadata.Set
	unions   map[[2]uint32]uint32 // of two sets, while the second is the newest
	setsSize int64
	counted  int64 // in memory
}

type file struct {
	neededBy uint32 // an index in sets
	role     role
	outcome  Outcome
	harm     harm // if it is damaged
}

// newSet returns the index of a set of snapshots, for add.
func (s *fileSet) newSet(snapshots *metadata.Set) uint32 {
	clear(s.unions)
	return s.keep(snapshots)
}

func (s *fileSet) keep(snapshots *metadata.Set) uint32 {
	s.sets, s.setsSize = append(s.sets, snapshots), s.setsSize+metadata.SetSize(snapshots)
	return uint32(len(s.sets) - 1)
}

// add notes that a set of snapshots needs a file, and returns the file's number.
func (s *fileSet) add(uri string, r role, set uint32) (number uint32, isNew bool) {
	id := funnel.IDOf(uri)
	number, known := s.numbers[id]
	if !known {
		number = uint32(len(s.files))
		s.numbers[id], s.files = number, append(s.files, file{neededBy: set, role: r})
		return number, true
	}
	f := &s.files[number]
	pair := [2]uint32{f.neededBy, set}
	union, known := s.unions[pair]
	if !known {
		union = s.keep(metadata.Union(s.sets[f.neededBy], s.sets[set]))
		s.unions[pair], s.unions[[2]uint32{union, set}] = union, union
	}
	f.neededBy = union
	return number, false
}

// account counts what the set has grown by against the memory budget.
func (s *fileSet) account(ctx context.Context) error {
	size := int64(len(s.files))*(funnel.BytesPerID+8) + s.setsSize
	grown := size - s.counted
	s.counted = size
	return s.memory.Add(ctx, grown)
}

func (s *fileSet) hasTrouble() bool {
	for _, f := range s.files {
		if f.outcome != Whole {
			return true
		}
	}
	return false
}

// A logged is what is wrong with one file.
type logged struct {
	Number       uint32
	URI, Problem string
}

func readLog(log memo.Blob) iter.Seq2[logged, error] {
	return func(yield func(logged, error) bool) {
		decoder := gob.NewDecoder(io.NewSectionReader(log, 0, log.Size()))
		for {
			var entry logged
			err := decoder.Decode(&entry)
			if errors.Is(err, io.EOF) || !yield(entry, err) || err != nil {
				return
			}
		}
	}
}
