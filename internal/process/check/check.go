// Package check goes through what a mount needs, one step at a time, and stops
// at the first that fails.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/storage"
)

// maxListings bounds the search for a table to try.
const maxListings = 50

// A checker holds what each step has found for the next.
type checker struct {
	text    string
	options source.Options

	described source.Description
	source    *source.Source
	refusal   error // of the login
	table     *funnel.Table
	plan      *funnel.Plan
}

// Run prints a line for each step, and returns the error of the one that fails. mount tries FUSE.
func Run(ctx context.Context, out io.Writer, text string, options source.Options, mount func() error) error {
	c := &checker{text: text, options: options}
	defer func() {
		if c.source != nil {
			c.source.Catalog.Close()
		}
	}()
	for _, step := range []struct {
		name string
		run  func(context.Context) (found string, err error)
	}{
		{"settings", c.settings},
		{"catalog", c.catalog},
		{"login", c.login},
		{"table", c.loadTable},
		{"storage", c.storage},
		{"manifest", c.manifest},
		{"data file", c.dataFile},
		{"FUSE", func(context.Context) (string, error) { return "a trial mount of an empty directory", mount() }},
	} {
		found, err := step.run(ctx)
		verdict := "ok"
		if err != nil {
			verdict = "FAILED"
		}
		line := strings.TrimSpace(fmt.Sprintf("%-6s  %-9s  %s", verdict, step.name, escape.Line(found)))
		if _, writeErr := fmt.Fprintln(out, line); err != nil || writeErr != nil {
			return cmp.Or(err, writeErr)
		}
	}
	return nil
}

// settings names the keys and never their values, any of which may be a secret.
func (c *checker) settings(context.Context) (_ string, err error) {
	if c.described, err = source.Describe(c.text, c.options); err != nil {
		return "", err
	}
	var parts []string
	for _, origin := range c.described.Origins {
		parts = append(parts, "from "+origin.Place+": "+strings.Join(origin.Keys, ", "))
	}
	return cmp.Or(strings.Join(parts, "; "), "none"), nil
}

// catalog has passed if a service refuses the login, since it must have answered to do so.
func (c *checker) catalog(ctx context.Context) (_ string, err error) {
	c.source, err = source.Open(ctx, c.text, c.options)
	if c.described.Login != "" && errors.Is(err, fs.ErrPermission) {
		c.refusal, err = err, nil
	}
	return c.described.Catalog, err
}

func (c *checker) login(context.Context) (string, error) {
	return cmp.Or(c.described.Login, "none is needed for a path"), c.refusal
}

func (c *checker) loadTable(ctx context.Context) (string, error) {
	name, err := c.findTable(ctx)
	if err != nil {
		return "", err
	}
	state, err := c.source.Catalog.Load(ctx, name, nil)
	if err != nil {
		return name.String(), err
	}
	env := funnel.Env{Cache: c.options.Cache, Rights: c.source.Rights, OneShot: true}
	if c.table, err = funnel.NewTable(env, name.String(), state); err != nil {
		return name.String(), err
	}
	return fmt.Sprintf("%s, format version %d, snapshots: %d", cmp.Or(name.String(), state.MetadataLocation), c.table.FormatVersion, len(c.table.Snapshots)), nil
}

// findTable returns the table that the source names, or else the nearest under it.
func (c *checker) findTable(ctx context.Context) (catalog.Name, error) {
	if c.source.IsTable {
		return c.source.Root, nil
	}
	var refusal error
	queue := []catalog.Name{c.source.Root}
	for i := 0; i < min(len(queue), maxListings); i++ {
		entries, err := c.source.Catalog.List(ctx, queue[i])
		if errors.Is(err, fs.ErrPermission) {
			refusal = err
		} else if err != nil {
			return nil, err
		}
		for _, entry := range catalog.Distinct(entries) {
			name := append(slices.Clone(queue[i]), entry.Name)
			if entry.IsTable {
				return name, nil
			}
			queue = append(queue, name)
		}
	}
	if refusal != nil {
		return nil, fmt.Errorf("%w. Without the right to list, name a table, as in prod:shop.orders", refusal)
	}
	return nil, fault.NotFound("no table was found in %d namespaces: name one, as in prod:shop.orders", min(len(queue), maxListings))
}

// storage reads the manifest list, which is the first file that a catalog does not hand over itself.
func (c *checker) storage(ctx context.Context) (string, error) {
	uri := c.table.Location
	if current := c.table.Current; current != nil {
		uri = c.table.Locate(cmp.Or(current.ManifestList, uri))
	}
	found, err := c.table.Source.Store.(storage.Describer).Describe(ctx, uri)
	if err != nil {
		return "", err
	}
	if c.table.Current == nil {
		return found + " (not tried: the table has no snapshot)", nil
	}
	_, err = c.table.Manifests(ctx, c.table.Current)
	return found, err
}

func (c *checker) manifest(ctx context.Context) (string, error) {
	revision, err := c.table.Revision("current")
	if err != nil {
		return "", err
	}
	everything, err := predicate.Parse("true", c.table.Scope(revision.Schema))
	if err != nil {
		return "", err
	}
	if c.plan, err = c.table.Plan(ctx, revision, everything); err != nil {
		return "", err
	}
	return fmt.Sprintf("manifests read: %d, data files in them: %d", c.plan.Report.Summaries.Manifests, c.plan.Len()), nil
}

func (c *checker) dataFile(ctx context.Context) (string, error) {
	if c.plan.Len() == 0 {
		return "not tried: the table has none", nil
	}
	newest, err := c.plan.File(ctx, c.plan.Len()-1)
	if err != nil {
		return "", err
	}
	uri := storage.Redact(c.table.Locate(newest.Path()))
	scanned, err := newest.Scan(ctx)
	if err != nil {
		return uri, err
	}
	file, err := datafile.OpenData(ctx, c.plan.Scan, scanned)
	if err != nil {
		return uri, err
	}
	defer file.Close()
	return fmt.Sprintf("%s, rows: %d; no other was tried, and `icebergfs verify` checks them all", uri, file.Rows()), nil
}
