package funnel

import (
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
)

// A pruner is a predicate prepared for one table. It is immutable.
type pruner struct {
	filter *predicate.Expr
	tests  []*predicate.Expr
	index  map[*predicate.Expr]int     // of each in tests
	bySpec map[int32][]*partition.Test // in the order of tests

	// isRetyped reports whether a manifest says nothing of a test, since it may have another type for the column.
	isRetyped func(*manifest.Info, *predicate.Expr) bool
}

// newPruner is for the manifests of a snapshot, or with nil for those of any.
func (t *Table) newPruner(filter *predicate.Expr, holder *metadata.Snapshot) *pruner {
	p := &pruner{filter: filter, tests: filter.Tests(), index: map[*predicate.Expr]int{}, bySpec: map[int32][]*partition.Test{}}
	p.isRetyped = func(info *manifest.Info, test *predicate.Expr) bool {
		return t.IsRetypedIn(info, holder, test.Column.ID, &test.Column.Type)
	}
	for i, test := range p.tests {
		p.index[test] = i
	}
	for id, spec := range t.Specs {
		p.bySpec[id] = make([]*partition.Test, len(p.tests))
		for i, test := range p.tests {
			p.bySpec[id][i] = spec.Prepare(test)
		}
	}
	return p
}

// mayMatch is step 2.
func (p *pruner) mayMatch(info *manifest.Info) (bool, error) {
	tests, ok := p.bySpec[info.SpecID]
	if !ok {
		return false, fault.Corrupt("the manifest %s has partition spec %d, which the table's metadata does not hold", info.Path, info.SpecID)
	}
	return info.Files != 0 && p.filter.Verdict(func(test *predicate.Expr) predicate.Verdict {
		if p.isRetyped(info, test) {
			return predicate.SomeRows
		}
		return tests[p.index[test]].JudgeSummaries(info.Summaries)
	}) != predicate.NoRows, nil
}

// A sieve runs steps 3 and 4 over one manifest, a test at a time over each run
// of files that share a partition.
type sieve struct {
	*pruner
	partitionTests []*partition.Test
	retyped        []bool                          // by test
	admits         func(*manifest.Chunk, int) bool // nil admits every entry

	opened, partitions, bounds Counts
	judgedFiles                bool // the extents left some run open
	outcomes                   []Outcome
	survivors                  []survivor
	source                     *source // nil if none survive
	caveat                     string
	residuals                  map[string]*predicate.Expr // by the verdict on each test

	ruledOut []bool // by test, on the chunk
	values   []partition.Value
	proven   []predicate.Verdict   // by test, on the run's partition
	verdicts [][]predicate.Verdict // by test, on each file of the run
	key      []byte
}

type survivor struct {
	entry    uint32
	sequence int64
	residual *predicate.Expr
}

// maxRun keeps the verdicts of a run in the processor's cache.
const maxRun = 1024

func (p *pruner) newSieve(info *manifest.Info) *sieve {
	retyped := make([]bool, len(p.tests))
	for i, test := range p.tests {
		retyped[i] = p.isRetyped(info, test)
	}
	return &sieve{
		pruner: p, partitionTests: p.bySpec[info.SpecID], retyped: retyped, outcomes: make([]Outcome, len(p.tests)),
		ruledOut: make([]bool, len(p.tests)), proven: make([]predicate.Verdict, len(p.tests)), verdicts: make([][]predicate.Verdict, len(p.tests)),
	}
}

// keepsAny reports whether any entry from start on survives steps 3 and 4.
func (p *pruner) keepsAny(info *manifest.Info, chunk *manifest.Chunk, start int) bool {
	s := p.newSieve(info)
	s.siftFrom(chunk, start)
	return len(s.survivors) > 0
}

func (s *sieve) sift(m *manifest.Manifest) {
	for _, chunk := range m.Chunks {
		for i, test := range s.tests {
			s.ruledOut[i] = !s.retyped[i] && chunk.RulesOut(test)
		}
		s.siftFrom(chunk, 0)
	}
	s.opened.Manifests, s.partitions.Manifests, s.bounds.Manifests = 1, min(s.partitions.Files, 1), min(s.bounds.Files, 1)
}

func (s *sieve) siftFrom(chunk *manifest.Chunk, start int) {
	for end := 0; start < chunk.Len; start = end {
		if s.admits != nil && !s.admits(chunk, start) {
			end = start + 1
			continue
		}
		end = chunk.PartitionRunEnd(start, min(start+maxRun, chunk.Len))
		for i := start + 1; s.admits != nil && i < end; i++ {
			if !s.admits(chunk, i) {
				end = i
			}
		}
		s.siftRun(chunk, start, end)
	}
}

func (s *sieve) siftRun(chunk *manifest.Chunk, start, end int) {
	run := Counts{Files: int64(end - start), Rows: chunk.Sum(manifest.Rows, start, end), Bytes: chunk.Sum(manifest.Size, start, end)}
	s.opened.Add(run)

	s.values = chunk.Partition(start).Values(s.values[:0])
	for i, test := range s.partitionTests {
		s.proven[i] = predicate.SomeRows
		if !s.retyped[i] {
			s.proven[i] = test.JudgeValues(s.values)
		}
	}
	if s.provesNoRows() {
		return
	}
	s.partitions.Add(run)

	for i, ruledOut := range s.ruledOut {
		if ruledOut && s.proven[i] == predicate.SomeRows {
			s.proven[i] = predicate.NoRows
		}
	}
	dropped := s.provesNoRows()
	for i := range s.tests {
		if !dropped || s.proven[i] == predicate.SomeRows { // the report says how each test fared
			s.judgeBounds(i, chunk, start, end)
		}
	}
	if dropped {
		return
	}
	s.judgedFiles = true
	for i := start; i < end; i++ {
		if len(s.tests) == 1 && s.verdicts[0][i-start] == predicate.NoRows {
			continue // the common case, with no look-up
		}
		if residual := s.residual(i - start); residual != predicate.False {
			s.bounds.addEntry(chunk, i)
			s.survivors = append(s.survivors, survivor{uint32(chunk.First + i), chunk.Number(manifest.Sequence, i), residual})
		}
	}
}

// dropPuffinFiles reports whether any survivor was one. Moonlink lists its indexes as data files, with a count of rows.
func (s *sieve) dropPuffinFiles(m *manifest.Manifest) bool {
	if !slices.ContainsFunc(m.Chunks, func(c *manifest.Chunk) bool { return c.HasFormat(scan.Puffin) }) {
		return false
	}
	all := s.survivors
	s.survivors, s.bounds = nil, Counts{}
	for _, file := range all {
		if chunk, i := m.Entry(int(file.entry)); chunk.Format(i) != scan.Puffin {
			s.survivors, s.bounds.Manifests = append(s.survivors, file), 1
			s.bounds.addEntry(chunk, i)
		}
	}
	return len(s.survivors) < len(all)
}

func (s *sieve) provesNoRows() bool {
	return s.filter.Verdict(func(test *predicate.Expr) predicate.Verdict { return s.proven[s.index[test]] }) == predicate.NoRows
}

// judgeBounds gives a test's verdict on each file of the run, where the partition left it open.
func (s *sieve) judgeBounds(which int, chunk *manifest.Chunk, start, end int) {
	verdicts := slices.Grow(s.verdicts[which][:0], end-start)[:end-start]
	s.verdicts[which] = verdicts
	for i := range verdicts {
		verdicts[i] = s.proven[which]
	}
	if s.proven[which] != predicate.SomeRows {
		return
	}
	var stats *manifest.Stats
	if !s.retyped[which] {
		stats = chunk.Stats(s.tests[which].Column.ID)
	}
	if stats != nil {
		stats.Judge(s.tests[which], start, verdicts)
	}
	var report Outcome
	for i, verdict := range verdicts {
		if verdict == predicate.SomeRows {
			report.Undecided++
			if stats == nil || !stats.HasBounds(start+i) {
				report.WithoutBounds++
			}
		}
	}
	if s.partitionTests[which].Applies() {
		report.Partitioned = report.Undecided
	}
	s.outcomes[which].add(report)
}

// residual returns what is left of the filter for one file of the run. Few
// combinations of verdicts occur, so each is worked out once.
func (s *sieve) residual(file int) *predicate.Expr {
	if len(s.tests) == 0 {
		return s.filter
	}
	s.key = s.key[:0]
	for _, verdicts := range s.verdicts {
		s.key = append(s.key, byte(verdicts[file]))
	}
	residual, known := s.residuals[string(s.key)]
	if !known {
		residual = s.filter.Residual(func(test *predicate.Expr) predicate.Verdict { return s.verdicts[s.index[test]][file] })
		if s.residuals == nil {
			s.residuals = map[string]*predicate.Expr{}
		}
		s.residuals[string(s.key)] = residual
	}
	return residual
}
