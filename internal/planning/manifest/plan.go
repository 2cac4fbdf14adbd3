package manifest

import (
	"errors"
	"fmt"
	"slices"

	"icebergfs/internal/encoding/avro"
	"icebergfs/internal/planning/partition"
)

// A Plan decodes the manifests that have one Avro schema. It is immutable.
type Plan struct {
	stretches []stretch // of an entry, with the fields of its data_file in place
	partition []avro.Field
}

// A stretch is fields that follow each other. Some, such as the snapshot id and the
// partition, are mostly those of the entry before. The same bytes mean the same
// values, so a stretch of those is first compared, and is decoded only if it differs.
type stretch struct {
	steps   []step
	repeats bool
}

func stretchesOf(steps []step) (stretches []stretch) {
	varying := []role{filePath, recordCount, fileSize, columnSizes, valueCounts, nullCounts, nanCounts, lowerBounds, upperBounds}
	for _, s := range steps {
		if repeats := !slices.Contains(varying, s.role); len(stretches) == 0 || stretches[len(stretches)-1].repeats != repeats {
			stretches = append(stretches, stretch{repeats: repeats})
		}
		last := &stretches[len(stretches)-1]
		last.steps = append(last.steps, s)
	}
	return stretches
}

// Compile makes the plan for a manifest's schema.
func Compile(schemaText []byte) (*Plan, error) {
	record, err := avro.ParseSchema(schemaText)
	if err != nil {
		return nil, err
	}
	steps, err := compile(record, entryFields)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(steps, func(s step) bool { return s.role == dataFile })
	fileSteps, err := compile(steps[at].typ.NonNull(), dataFileFields)
	if err != nil {
		return nil, err
	}
	p := new(Plan)
	for i, s := range fileSteps {
		switch t := s.typ.NonNull(); s.role {
		case partitionTuple:
			p.partition = t.Fields
		case columnSizes, valueCounts, nullCounts, nanCounts:
			fileSteps[i].role = keepIf(isIDMap(t, avro.Long), s.role)
		case lowerBounds, upperBounds:
			fileSteps[i].role = keepIf(isIDMap(t, avro.Bytes), s.role)
		case equalityIDs:
			if broadKind(t.Items.NonNull()) != avro.Long {
				return nil, errors.New("its field equality_ids has the wrong type")
			}
		}
	}
	p.stretches = stretchesOf(slices.Insert(steps, at+1, fileSteps...))
	return p, nil
}

// keepIf drops statistics of a shape that no known writer uses, which is safe.
func keepIf(wellFormed bool, r role) role {
	if wellFormed {
		return r
	}
	return skipped
}

// isIDMap reports whether t is an array of records that hold a field id and a value.
func isIDMap(t *avro.Type, value avro.Kind) bool {
	pair := t.Items.Fields
	return len(pair) == 2 && pair[0].Name != "value" && broadKind(pair[0].Type) == avro.Long && broadKind(pair[1].Type) == value
}

// positions returns the place in the spec of each field of the partition record, or -1. A data file
// can be read without its partition, but a delete file applies by it.
func (p *Plan) positions(spec *partition.Spec, isDeletes bool) ([]int, error) {
	positions := make([]int, len(p.partition))
	for i, written := range p.partition {
		positions[i] = slices.IndexFunc(spec.Fields, func(f partition.Field) bool { return f.ID == written.ID })
	}
	// Version 1 did not track these ids, and some writers leave all ids out.
	if slices.Contains(positions, -1) && len(positions) == len(spec.Fields) {
		for i := range positions {
			positions[i] = i
		}
	}
	for i, f := range spec.Fields {
		if isDeletes && !slices.Contains(positions, i) && f.Transform.Kind != partition.Void {
			return nil, fmt.Errorf("it has no values for the field %q of partition spec %d", f.Name, spec.ID)
		}
	}
	return positions, nil
}
