package verify

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/storage"
)

// mostReasons is how many of the reasons for unchecked files are kept.
const mostReasons = 3

// findings are what was found in one table.
type findings struct {
	name       string
	faults     int64
	deep       bool
	unloadable *badFile // of the metadata file; there is then no table
	hasGap     bool     // something other than a file was left unchecked
	reasons    []string
	notes      []string

	table   *funnel.Table
	indexes map[*metadata.Snapshot]int // in its Snapshots
	checked *metadata.Set              // the snapshots, less those that have expired since
	files   fileSet
	log     memo.Scratch

	tally             [statisticsFile + 1][altered + 1]int64 // the faults
	unchecked         int64                                  // files
	hidesFiles        bool                                   // a manifest or a list is not whole
	damaged, doubtful metadata.Set                           // the snapshots that need a damaged file, and an unchecked one
	unreadable        metadata.Set                           // those that need a damaged file other than of statistics
}

// A badFile is a damaged file.
type badFile struct {
	URI       string   `json:"uri"`
	Problem   string   `json:"problem"`
	Snapshots []string `json:"snapshots"` // those that need it, the oldest first
	Refs      []string `json:"refs"`      // the branches and tags that point at those

	role        role
	hitsCurrent bool
}

// outcome is the worst that was found.
func (r *findings) outcome() Outcome {
	switch {
	case r.faults > 0:
		return Damaged
	case r.hasGap || r.unchecked > 0:
		return Unchecked
	}
	return Whole
}

func (r *findings) close() {
	if r.log != nil {
		r.log.Close()
	}
	if r.files.memory != nil {
		r.files.memory.Release()
	}
}

func (r *findings) leaveUnchecked(reason error) {
	r.hasGap = true
	r.addReason(reason)
}

func (r *findings) addReason(reason error) {
	if len(r.reasons) < mostReasons {
		r.reasons = append(r.reasons, reason.Error())
	}
}

// settle adds up the outcomes of the files that a snapshot of the latest state needs.
func (r *findings) settle(latest *funnel.Table) {
	hadAny := !r.checked.IsEmpty()
	for i, s := range r.table.Snapshots {
		if !latest.Holds(s) {
			r.checked.Remove(uint32(i))
		}
	}
	if hadAny && r.checked.IsEmpty() {
		r.hasGap, r.reasons = true, []string{"any snapshot, since all that were chosen expired meanwhile; run this again"}
	}
	for _, set := range r.files.sets {
		set.And(r.checked)
	}
	alike := map[file]int64{} // most of a manifest's files are, and to join sets is slow
	for _, f := range r.files.files {
		if f.outcome != Whole {
			alike[f]++
		}
	}
	for f, n := range alike {
		needers := r.files.sets[f.neededBy]
		if needers.IsEmpty() {
			continue
		}
		r.hidesFiles = r.hidesFiles || f.role == manifestFile || f.role == manifestList
		if f.outcome == Unchecked {
			r.unchecked += n
			r.doubtful.Or(needers)
			continue
		}
		r.faults += n
		r.tally[f.role][f.harm] += n
		r.damaged.Or(needers)
		if f.role != statisticsFile {
			r.unreadable.Or(needers)
		}
	}
	if !r.hasGap && r.unchecked == 0 {
		r.reasons = nil
	}
}

func (r *findings) has(set *metadata.Set, s *metadata.Snapshot) bool {
	i, ok := r.indexes[s]
	return ok && set.ContainsInt(i)
}

// whole returns the snapshots that are known to be whole.
func (r *findings) whole() *metadata.Set {
	whole := r.checked.Clone()
	whole.AndNot(metadata.Union(&r.damaged, &r.doubtful))
	return whole
}

// lastGood returns the newest snapshot, of the current one and its ancestors, that is known to be whole.
func (r *findings) lastGood() (_ *metadata.Snapshot, commitsBack int) {
	if r.table == nil {
		return nil, 0
	}
	good := r.whole()
	for s := r.table.Current; s != nil && commitsBack < len(r.table.Snapshots); s = r.table.Parent(s) {
		if r.has(good, s) {
			return s, commitsBack
		}
		commitsBack++
	}
	return nil, 0
}

// eachFault yields the faults in the order in which they were found.
func (r *findings) eachFault() iter.Seq2[badFile, error] {
	return func(yield func(badFile, error) bool) {
		if r.unloadable != nil {
			yield(badFile{URI: r.unloadable.URI, Problem: r.unloadable.Problem, Snapshots: []string{}, Refs: []string{}}, nil)
		}
		if r.log == nil {
			return
		}
		var f badFile
		var described *metadata.Set // neighbours are mostly needed by the same snapshots
		for entry, err := range readLog(r.log) {
			if err != nil {
				yield(badFile{}, err)
				return
			}
			file := r.files.files[entry.Number]
			if needers := r.files.sets[file.neededBy]; needers != described {
				f, described = r.describe(needers), needers
			}
			f.URI, f.Problem, f.role = storage.Redact(entry.URI), strings.TrimPrefix(entry.Problem, entry.URI+": "), file.role
			if len(f.Snapshots) > 0 && !yield(f, nil) {
				return
			}
		}
	}
}

func (r *findings) describe(needers *metadata.Set) badFile {
	f := badFile{Refs: r.refsAt(needers), hitsCurrent: r.has(needers, r.table.Current)}
	for _, i := range needers.ToArray() {
		f.Snapshots = append(f.Snapshots, report.SnapshotID(r.table.Snapshots[i]))
	}
	return f
}

// refsAt returns the branches and tags that point at any of a set of snapshots.
func (r *findings) refsAt(set *metadata.Set) []string {
	names := []string{}
	for _, name := range slices.Sorted(maps.Keys(r.table.Refs)) {
		if r.has(set, r.table.Snapshot(r.table.Refs[name].SnapshotID)) {
			names = append(names, name)
		}
	}
	return names
}
