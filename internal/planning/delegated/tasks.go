package delegated

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

// About the memory of a file without its path, of a reference to a delete, and of a residual for each byte of its text.
const fileSize, referenceSize, residualGrowth = 512, 8, 16

// A collector turns a server's tasks into files.
type collector struct {
	table   *metadata.Table
	request Request
	bind    predicate.Binder

	files     []*scan.File
	footprint int64

	// Files share what the server repeats.
	residuals map[string]*predicate.Expr
	deletes   map[memo.Key]*scan.Delete
}

func newCollector(table *metadata.Table, r Request, bind predicate.Binder) *collector {
	return &collector{
		table: table, request: r, bind: bind, footprint: fileSize,
		residuals: map[string]*predicate.Expr{"": r.Filter, "null": r.Filter}, deletes: map[memo.Key]*scan.Delete{},
	}
}

func (c *collector) add(page *catalog.Tasks) error {
	for _, task := range page.Files {
		residual, err := c.residual(task.Residual)
		if err != nil {
			return fault.Unsupported("its residual filter cannot be applied: %v", err)
		}
		if residual == predicate.False {
			continue
		}
		file, err := c.file(task, page.Deletes)
		if err != nil {
			return fault.Corrupt("its task for %q: %v", storage.Redact(task.File.Path), err)
		}
		file.Residual = residual
		c.files = append(c.files, file)
		c.footprint += int64(fileSize + len(file.Path) + referenceSize*len(file.Deletes))
	}
	return nil
}

func (c *collector) residual(text json.RawMessage) (*predicate.Expr, error) {
	if known := c.residuals[string(text)]; known != nil {
		return known, nil
	}
	theirs, err := predicate.FromJSON(text, c.bind)
	if err != nil {
		return nil, err
	}
	both := predicate.And(c.request.Filter, theirs)
	if memo.KeyOf("filter", theirs) == memo.KeyOf("filter", c.request.Filter) { // as most servers answer
		both = c.request.Filter
	}
	c.residuals[string(text)] = both
	c.footprint += residualGrowth * int64(len(text))
	return both, nil
}

func (c *collector) file(task catalog.FileTask, deletes []catalog.ContentFile) (*scan.File, error) {
	f := task.File
	if contentOf(f) != "data" || f.Path == "" || !holdsRows(formatOf(f)) {
		return nil, fmt.Errorf("it has the content %.40q in the format %.40q", f.Content, f.Format)
	}
	constants, err := c.constants(f)
	if err != nil {
		return nil, err
	}
	// Nothing bears out a server's count of rows, so it is as one that is disputed: the file itself is asked.
	file := &scan.File{
		Path: f.Path, Format: formatOf(f), Size: f.Size, Rows: rowsOf(f), Dispute: scan.DisputedBySummary,
		Encrypted: f.KeyMetadata != "", Constants: constants,
	}
	for _, i := range task.Deletes {
		if i < 0 || i >= len(deletes) {
			return nil, fmt.Errorf("it names delete file %d of %d", i, len(deletes))
		}
		d, err := c.deleteFile(deletes[i], f.Path)
		if err != nil {
			return nil, fmt.Errorf("the delete file %q %w", storage.Redact(deletes[i].Path), err)
		}
		file.Deletes = append(file.Deletes, d)
	}
	slices.SortFunc(file.Deletes, func(a, b *scan.Delete) int { return strings.Compare(a.Path, b.Path) })
	return file, nil
}

func (c *collector) deleteFile(f catalog.ContentFile, dataFile string) (*scan.Delete, error) {
	d := &scan.Delete{Path: f.Path, Format: formatOf(f), Size: f.Size, Rows: rowsOf(f), Encrypted: f.KeyMetadata != ""}
	switch content := contentOf(f); {
	case f.Path == "" || f.DataFile != "" && f.DataFile != dataFile:
		return nil, errors.New("is not one of that data file")
	case content == "position-deletes" && d.Format == scan.Puffin && f.Offset != nil && f.Length != nil:
		d.Kind, d.Offset, d.Length = scan.DeletionVector, *f.Offset, *f.Length
	case content == "position-deletes" && holdsRows(d.Format):
		d.Kind = scan.PositionDeletes
	case content == "equality-deletes" && holdsRows(d.Format) && len(f.EqualityIDs) > 0:
		d.Kind, d.EqualityIDs = scan.EqualityDeletes, f.EqualityIDs
	default:
		return nil, fmt.Errorf("has the content %.40q in the format %.40q, which is not known or lacks its equality-ids or content-offset", f.Content, f.Format)
	}
	key := memo.KeyOf("delete", d)
	if c.deletes[key] == nil {
		c.deletes[key] = d
		c.footprint += int64(fileSize + len(d.Path))
	}
	return c.deletes[key], nil
}

// constants returns the identity partition values, which a data file may leave out.
func (c *collector) constants(f catalog.ContentFile) (constants map[int32]schema.Value, _ error) {
	spec := c.table.Specs[f.SpecID]
	if spec == nil {
		return nil, fmt.Errorf("the table has no partition spec %d", f.SpecID)
	}
	for i, field := range spec.Fields {
		source := c.table.TypeOf(field.SourceID, c.request.Revision.Schema)
		if field.Transform.Kind != partition.Identity || source.Kind == schema.Unknown {
			continue
		}
		text, err := partitionValue(f.Partition, spec, i)
		if err != nil {
			return nil, err
		}
		value, err := schema.ValueFromJSON(source, text)
		if err != nil {
			return nil, fmt.Errorf("the partition field %q: %w", field.Name, err)
		}
		if constants == nil {
			constants = map[int32]schema.Value{}
		}
		constants[field.SourceID] = value
	}
	return constants, nil
}

// partitionValue takes a list, or the object by field id that Iceberg wrote before 1.11.
func partitionValue(written json.RawMessage, spec *partition.Spec, i int) (json.RawMessage, error) {
	var list []json.RawMessage
	if json.Unmarshal(written, &list) == nil && len(list) == len(spec.Fields) {
		return list[i], nil
	}
	var byID map[string]json.RawMessage
	if json.Unmarshal(written, &byID) == nil && byID != nil {
		return byID[strconv.Itoa(int(spec.Fields[i].ID))], nil
	}
	return nil, fmt.Errorf("its partition is not one of spec %d", spec.ID)
}

// contentOf also takes the names of Java's constants, which Iceberg wrote before 1.11.
func contentOf(f catalog.ContentFile) string {
	return strings.ReplaceAll(strings.ToLower(f.Content), "_", "-")
}

func formatOf(f catalog.ContentFile) scan.Format { return scan.Format(strings.ToLower(f.Format)) }

func holdsRows(f scan.Format) bool { return f == scan.Parquet || f == scan.Avro || f == scan.ORC }

func rowsOf(f catalog.ContentFile) int64 {
	if f.Rows == nil {
		return -1
	}
	return *f.Rows
}
