package rewrite

import (
	"path"
	"slices"
	"strings"

	"icebergfs/internal/format/parquet/splice"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/planning/scan"
)

// Predicting a size
//
// stat must give a size without opening the file, and readers hold us to it:
// Spark and Polars look for the footer at that size, and Python's tarfile copies
// that many bytes. A file that comes out shorter is padded, so the prediction
// needs only to be large enough. It is the stored size plus a reserve for each
// thing that metadata says may change, and nothing if nothing may.
//
// The reserve is not a share of the size, since what grows does not grow in
// proportion. It has a term for each cause:
//
//   - The footer, by the names and by the number of chunks. Metadata does not
//     count row groups, so that number is bounded from above.
//   - The compressor, which may do worse than the writer's. In a large file this
//     term also covers the margins of its slots: see slot.go in the splice package.
//   - Deleted rows, which break the regularity that made a column small.
//   - Room for slots of numbers that are not compressed, which are far quicker to build.
//   - Wider types, by the values of the columns that may have had a narrower one.
//
// None of this is a proof. A file that outgrows it is built again with more
// effort, and only then changes its size at open.

// The allowances, in bytes.
const (
	footerAllowance   = 512
	leafAllowance     = 64  // for an entry in the schema
	movedAllowance    = 24  // for the longer offsets of a copied chunk
	newChunkAllowance = 256 // for a constant's entry in the footer, and its page headers

	// rowsPerLevelByte is for the levels that each page gains if its column was stored as required.
	rowsPerLevelByte = 512

	// builtAllowance is for the checksums, page index and bounds that a built chunk may gain.
	builtAllowance = 64 + 2*writer.MaxBoundSize

	// widenedAllowance is for each value of a column whose type changes. A random
	// float grows by under 2 bytes as a double, and a millisecond by 10 bits as a microsecond.
	widenedAllowance = 3

	// widenedFloor is what such columns may gain however small the file: a cycle
	// of a thousand decimals, stored once in 4 bytes each, then takes 16.
	widenedFloor = 16 << 10

	// A series whose deltas become too wide starts a new page at each gap, or else is written as plain values.
	newPageAllowance, plainSeriesAllowance = 64, 4

	// rowsPerPage is as many as any usual writer puts in one.
	rowsPerPage = 128 << 10

	// mostGrowth is how many times a file can grow by losing rows. DuckDB stores
	// evenly spaced timestamps in so few bytes that they grew 560 times.
	mostGrowth = 1024

	// A chunk's entry in a footer is never shorter than smallestEntry, nor the chunk
	// with its entry than smallestChunk. Writers make large row groups, so a small
	// file is taken to have at most usualGroups, and a large one more by smallGroup.
	smallestEntry = 24
	smallestChunk = 64
	usualGroups   = 256
	smallGroup    = 256 << 10

	// A manifest that states more than this is false, and must not overflow our sums.
	largestCount = 1 << 44
)

// A prediction is what metadata says may have to change in a file.
type prediction struct {
	footer bool
	pages  bool

	// Of the leaves whose type or levels may change: those outside lists, those of them
	// that are times or decimals, and whether any lies in a list.
	retyped, times int64
	retypedInList  bool
}

func predict(table *scan.Table, file *scan.File) prediction {
	h := historyOf(table)
	// A table with a name mapping has imported files, of whose types metadata says nothing.
	anyType := h.isPartial || len(table.NameMapping) > 0
	p := prediction{footer: h.relabels, pages: anyType || len(file.Deletes) > 0}
	if file.Columns == nil {
		p.footer = p.footer || len(table.Written) > 1 || table.HasIdentityPartition
	} else {
		p.footer = p.footer || len(file.Columns) != len(h.leaves)
	}
	for i := range h.leaves {
		leaf := &h.leaves[i]
		retyped := leaf.isRetyped || anyType && leaf.isWide || leaf.isDecimal && isSnowflakes(file)
		if !holds(file, leaf) {
			_, isPartition := file.Constants[leaf.id]
			p.footer = p.footer || file.Columns != nil
			retyped = retyped || leaf.isInside && (leaf.isNewInside || isPartition || anyType)
		}
		switch p.pages = p.pages || retyped; {
		case !retyped:
		case leaf.isInList:
			p.retypedInList = true
		case leaf.isTime || leaf.isDecimal:
			p.retyped, p.times = p.retyped+1, p.times+1
		default:
			p.retyped++
		}
	}
	p.footer = p.footer || p.pages
	return p
}

// isSnowflakes goes by the name, since nothing else in metadata shows the writer.
// Snowflake stores a decimal in the narrowest type that the file's values allow.
func isSnowflakes(file *scan.File) bool { return strings.HasPrefix(path.Base(file.Path), "snow_") }

// holds reports whether the manifest shows that the file stores a leaf.
func holds(file *scan.File, leaf *leafHistory) bool {
	_, found := slices.BinarySearch(file.Columns, leaf.id)
	return found
}

// Size returns the size at which to serve a file, from metadata alone: the
// stored size, plus a reserve if the file may have to change.
func Size(table *scan.Table, file *scan.File) int64 {
	p := predict(table, file)
	if file.Format != scan.Parquet || !p.footer || file.Size < 0 || file.Size > largestCount {
		return file.Size
	}
	e := estimate(historyOf(table), file)
	reserve := e.footer(len(table.NameMapping) > 0)
	if p.pages {
		reserve += e.compression() + e.breaks() + e.loosening() + e.widening(p)
	}
	return file.Size + reserve
}

// An outline is what can be told of a file from its manifest, with every count made safe.
type outline struct {
	*history
	file         *scan.File
	rows, values int64
	groups       int64 // at most
	overhead     int64 // at most, of what is not pages
}

func estimate(h *history, file *scan.File) outline {
	e := outline{history: h, file: file, rows: min(file.Rows, largestCount), overhead: file.Size}
	if e.rows < 0 {
		e.rows = file.Size
	}
	columns := int64(max(len(file.Columns), 1))
	if rest := file.Size - file.PageBytes; file.PageBytes > 0 && rest >= smallestEntry*columns {
		e.overhead = rest
	}
	e.groups = min(e.rows, 1+file.Size/(smallestChunk*columns), 1+e.overhead/(smallestEntry*columns), usualGroups+file.Size/smallGroup)
	e.values = min(max(file.Values, e.rows*int64(len(h.leaves))), largestCount)
	return e
}

func (e outline) footer(isImported bool) int64 {
	reserve := int64(footerAllowance)
	for i := range e.leaves {
		leaf := &e.leaves[i]
		perGroup := leaf.nameSize + movedAllowance
		value, isPartition := e.file.Constants[leaf.id]
		mayBeAbsent := leaf.isNew || isPartition || isImported || e.isPartial || e.file.Columns != nil
		if mayBeAbsent && !holds(e.file, leaf) {
			// A constant has its value in a dictionary and in two bounds, and a tiny page for many rows.
			perGroup += newChunkAllowance + 3*(leaf.defaultSize+int64(len(value.Bytes)))
			reserve += leaf.chunks * (e.rows / 256)
		}
		reserve += leaf.chunks * (leafAllowance + leaf.nameSize + e.groups*perGroup + e.rows/rowsPerLevelByte)
	}
	return reserve
}

// compression is what any built chunk may gain. It follows the margin of a slot.
func (e outline) compression() int64 {
	size, leaves := e.file.Size, int64(len(e.leaves))
	// What a writer left out is in proportion to what it put in, and bounds are no longer than the values.
	reserve := min(e.groups*leaves*builtAllowance, min(2*e.overhead, size/2)+leaves*builtAllowance)
	// The last two terms are for page headers and gaps. A file that is built whole has neither, and can
	// spend them on the compressor: JSON logs from zstd at level 19 come out 35% longer.
	return reserve + size/4 + min(e.values/8, e.growth()/2) + size/32 + min(tailGap, size/16)
}

// growth bounds what deleting any rows may add.
func (e outline) growth() int64 {
	total := min(max(e.file.Growth, 0), largestCount)
	for i := range e.leaves {
		if !holds(e.file, &e.leaves[i]) || e.file.Growth == 0 {
			total += min(e.rows+e.rows/2, mostGrowth*e.file.Size)
		}
	}
	return min(total, largestCount)
}

// mostDeleted returns how many rows a file's deletes may remove, up to a limit. An equality delete may remove any number.
func mostDeleted(file *scan.File, limit int64) (deleted int64) {
	for _, d := range file.Deletes {
		if d.Kind == scan.EqualityDeletes || d.Rows <= 0 || d.Rows > limit-deleted {
			return limit
		}
		deleted += d.Rows
	}
	return deleted
}

// breaks is what the deletes may add.
func (e outline) breaks() int64 {
	deleted := mostDeleted(e.file, e.rows)
	narrow := int64(min(float64(e.growth()), float64(deleted)*float64(e.values/max(e.rows, 1))*splice.BreakAllowance))
	if !slices.ContainsFunc(e.leaves, func(leaf leafHistory) bool { return leaf.isWide }) {
		return narrow
	}
	return narrow + min(deleted*newPageAllowance, e.rows*plainSeriesAllowance)
}

// loosening lets the numbers of a file with slots go without compression, as far as the deletes may reach their pages.
func (e outline) loosening() int64 {
	if e.file.Size <= smallFile {
		return 0
	}
	var numbers int64
	for i := range e.leaves {
		if e.leaves[i].isWide {
			numbers++
		}
	}
	reached := min(float64(mostDeleted(e.file, e.rows))*rowsPerPage/float64(max(e.rows, 1)), 1)
	return int64(reached * min(float64(e.file.Size)/2, float64(numbers*e.rows)*plainSeriesAllowance))
}

// widening is what changes of type may add. Only a change of unit, or a decimal that leaves its deltas, can more than double a column.
func (e outline) widening(p prediction) int64 {
	values := min(e.rows*p.retyped, largestCount)
	if p.retypedInList && e.file.Values > 0 {
		values = e.values
	} else if p.retypedInList {
		values = max(e.values, e.file.Size)
	}
	return min(widenedAllowance*values, e.file.Size+widenedFloor+min(e.rows*p.times, largestCount)*3/2)
}
