// Package verify holds all that a table's metadata names against what is stored.
//
// Each file comes out whole, damaged or unchecked. Damage needs proof: storage says that the file
// is not there, or gives another size, or gives bytes that are wrong. Any other failure, such as a
// refusal or an outage, leaves the file unchecked.
package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/report/lake"
)

// Options say what to check.
type Options struct {
	Deep     bool // decode every file too
	JSON     bool
	Snapshot string // the only one to check, as an end of a range is written; empty for all
	Cache    memo.Cache
	Progress *Progress
}

// Progress is how far a run has come. Entries are those of the manifests that have been found so far.
type Progress struct {
	Tables, TablesDone   atomic.Int64
	Entries, EntriesDone atomic.Int64
	Faults               atomic.Int64
}

// An Outcome is what is known of a table or a file. Of two, the greater is the worse.
type Outcome uint8

// The outcomes.
const (
	Whole Outcome = iota
	Unchecked
	Damaged
)

// OutcomeOf says what a failure to read something proves.
func OutcomeOf(err error) Outcome {
	switch {
	case err == nil:
		return Whole
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fault.ErrCorrupt):
		return Damaged
	}
	return Unchecked
}

// tablesAtOnce lets small tables wait for storage together.
const tablesAtOnce = 4

// Tables counts tables by their outcome.
type Tables [Damaged + 1]int

// Run checks the table that a source names, or every table below it. It hands each one's report to
// show, one at a time and by name. The text is the source as it was typed.
func Run(ctx context.Context, from *source.Source, text string, options Options, show func(io.Reader) error) (tables Tables, err error) {
	members := []lake.Member{{Name: from.Root}}
	if !from.IsTable {
		members, err = lake.Find(ctx, from.Catalog.List, from.Root)
		if err != nil {
			return tables, err
		}
		members = slices.DeleteFunc(members, func(m lake.Member) bool { return m.IsView })
	}
	if len(members) == 0 {
		return tables, fault.Invalid("there is no table in %s, so nothing was checked", text)
	}
	options.Progress.Tables.Store(int64(len(members)))
	err = parallel.InOrder(parallel.Indexes(len(members)), tablesAtOnce, 0, func(ctx context.Context, i int, emit func(verdict) error) error {
		v, err := judge(ctx, from, members[i], cmp.Or(members[i].Name.String(), text), options)
		if err != nil {
			return err
		}
		options.Progress.TablesDone.Add(1)
		if err := emit(v); err != nil {
			v.report.Close()
			return err
		}
		return nil
	})(ctx, func(v verdict) error {
		defer v.report.Close()
		tables[v.outcome]++
		return show(io.NewSectionReader(v.report, 0, v.report.Size()))
	})
	return tables, err
}

// A verdict is on one table. Its report waits in the cache, since it may name a million files.
type verdict struct {
	outcome Outcome
	report  memo.Blob
}

func judge(ctx context.Context, from *source.Source, member lake.Member, name string, options Options) (verdict, error) {
	var outcome Outcome
	report, err := options.Cache.Build(ctx, memo.KeyOf("verify", rand.Text()), func(ctx context.Context, w io.Writer) error {
		r := &findings{name: name, deep: options.Deep}
		defer r.close()
		if err := r.fill(ctx, from, member, options); err != nil {
			return err
		}
		outcome = r.outcome()
		if options.JSON {
			return r.writeJSON(w)
		}
		return r.writeText(w)
	})
	if err != nil {
		return verdict{}, err
	}
	return verdict{outcome, report}, nil
}

var metadataFile = regexp.MustCompile(`[^\s"]+\.metadata\.json(\.gz)?`)

// fill fails only for what the user must put right. All else goes in the report.
func (r *findings) fill(ctx context.Context, from *source.Source, member lake.Member, options Options) error {
	if member.ListingError != nil {
		r.leaveUnchecked(fmt.Errorf("the tables of this namespace: %w", member.ListingError))
		return nil //nolint:nilerr // it is in the report
	}
	load := func() (*funnel.Table, error) {
		state, err := from.Catalog.Load(ctx, member.Name, nil)
		if err != nil {
			return nil, err
		}
		return funnel.NewTable(funnel.Env{Cache: options.Cache, Rights: from.Rights, OneShot: true}, r.name, state)
	}
	table, err := load()
	if OutcomeOf(err) == Damaged && !wasDropped(ctx, from.Catalog, member.Name) {
		r.unloadable = &badFile{URI: cmp.Or(metadataFile.FindString(err.Error()), r.name), Problem: err.Error()}
		r.faults = 1
		return nil //nolint:nilerr // it is in the report
	}
	if err == nil {
		err = r.examine(ctx, table, options)
	}
	if ctx.Err() != nil || from.IsTable && errors.Is(err, fs.ErrInvalid) {
		return cmp.Or(ctx.Err(), err)
	} else if err != nil {
		r.close()
		*r = findings{name: r.name, deep: r.deep}
		r.leaveUnchecked(err)
		return nil
	}
	// An expiry may have run meanwhile. What only its snapshots needed was rightly removed.
	latest := table
	if r.files.hasTrouble() {
		if reloaded, err := load(); err == nil && reloaded.UUID == table.UUID {
			latest = reloaded
		}
	}
	r.settle(latest)
	return nil
}

func wasDropped(ctx context.Context, c catalog.Catalog, name catalog.Name) bool {
	_, err := c.Find(ctx, name)
	return errors.Is(err, fs.ErrNotExist)
}
