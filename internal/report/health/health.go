// Package health looks in a table's metadata for what makes it slow to read or costly to keep.
package health

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/report"
)

// The thresholds. docs/reference/semantics.md repeats them.
const (
	smallFileDivisor  = 16 // a file is small below this part of the target size
	minMergeableFiles = 5  // in one partition, as rewrite_data_files asks by default
	minSmallFiles     = 10
	maxSmallPercent   = 25

	minFinePartitions = 50

	maxManifests         = 50
	manifestSizeMultiple = 4

	maxDeletedPercent = 10
	maxDeletesPerFile = 10

	maxSnapshots = 100

	defaultFileSize     = 512 << 20
	defaultManifestSize = 8 << 20
)

// A finding is one disease.
type finding struct {
	name, figure, threshold, cure string
}

// A checkup is what the checks look at.
type checkup struct {
	table      *funnel.Table
	name       string // as the cures spell it
	plan       *funnel.Plan
	manifests  []manifest.Info
	partitions []*funnel.Partition
	columns    []*predicate.Column
	findings   []finding
	gap        string // a check that could not be made
}

var plainTableName = regexp.MustCompile(`^[\w.-]+$`)

// NameInSQL returns a table's name for a statement that someone will paste, or a stand-in if it is not plain.
func NameInSQL(name string) string {
	if !plainTableName.MatchString(name) {
		return "db.table"
	}
	return name
}

// Report returns health.txt for a table's current snapshot.
func Report(ctx context.Context, table *funnel.Table, name string) (string, error) {
	c, err := examine(ctx, table, name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	all := c.plan.Report.Bounds
	fmt.Fprintf(&text, "data files %s (%s), partitions %s, manifests %s, snapshots %s\n",
		report.Count(all.Files), report.Size(all.Bytes), report.Count(len(c.partitions)), report.Count(len(c.manifests)), report.Count(len(table.Snapshots)))
	for _, f := range c.findings {
		fmt.Fprintf(&text, "\n%s\n  found      %s\n  threshold  %s\n  cure       %s\n", f.name, f.figure, f.threshold, f.cure)
	}
	if c.isClear() {
		text.WriteString("All clear: nothing needs attention.\n")
	}
	text.WriteString("\n")
	for _, gap := range c.notLookedAt() {
		fmt.Fprintf(&text, "not looked at: %s\n", gap)
	}
	return text.String(), nil
}

func (c *checkup) isClear() bool { return len(c.findings) == 0 && c.gap == "" }

func (c *checkup) notLookedAt() []string {
	gaps := []string{
		"the data files themselves; `icebergfs verify` checks that each is there and whole",
		"stored files that no metadata names, which storage.txt counts",
	}
	if c.gap != "" {
		gaps = append(gaps, c.gap)
	}
	return gaps
}

func examine(ctx context.Context, table *funnel.Table, name string) (c *checkup, err error) {
	c = &checkup{table: table, name: NameInSQL(name), columns: comparedColumns(table)}
	if c.plan, err = table.Plan(ctx, metadata.Revision{Snapshot: table.Current, Schema: table.Schema}, predicate.True, c.columns...); err != nil {
		return nil, err
	}
	if c.manifests, err = table.Manifests(ctx, table.Current); err != nil {
		return nil, err
	}
	if c.partitions, err = c.plan.Partitions(ctx); err != nil {
		return nil, err
	}
	c.finePartitions()
	c.manifestSizes()
	c.snapshots()
	for _, check := range []func(context.Context) error{c.smallFiles, c.deleteLoad, c.overlap, c.oldStorage} {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// found takes a cure with %s for the table's name.
func (c *checkup) found(name, figure, threshold, cure string) {
	c.findings = append(c.findings, finding{name, figure, threshold, strings.ReplaceAll(cure, "%s", c.name)})
}

func (c *checkup) property(key string, fallback int64) int64 {
	if n, err := strconv.ParseInt(c.table.Properties[key], 10, 48); err == nil && n > 0 {
		return n
	}
	return fallback
}

func (c *checkup) smallSize() int64 {
	return c.property("write.target-file-size-bytes", defaultFileSize) / smallFileDivisor
}

// smallFiles counts only those that compaction could merge.
func (c *checkup) smallFiles(ctx context.Context) error {
	limit, isSmall := c.smallSize(), make([]bool, 0, c.plan.Len())
	for f, err := range c.plan.Files(ctx) {
		if err != nil {
			return err
		}
		isSmall = append(isSmall, f.Size() < limit)
	}
	mergeable := 0
	for _, p := range c.partitions {
		small := 0
		for _, i := range p.Indexes {
			if isSmall[i] {
				small++
			}
		}
		if small >= minMergeableFiles {
			mergeable += small
		}
	}
	if mergeable >= minSmallFiles && 100*mergeable >= maxSmallPercent*c.plan.Len() {
		c.found("Small files",
			fmt.Sprintf("%s of %s files are under %s and could be merged", report.Count(mergeable), report.Count(c.plan.Len()), report.Size(limit)),
			fmt.Sprintf("%d files and %d%% of all", minSmallFiles, maxSmallPercent),
			"CALL system.rewrite_data_files(table => '%s')")
	}
	return nil
}

func (c *checkup) finePartitions() {
	if len(c.partitions) < minFinePartitions {
		return
	}
	var sizes []int64
	for _, p := range c.partitions {
		sizes = append(sizes, p.Bytes)
	}
	slices.Sort(sizes)
	if median := sizes[len(sizes)/2]; median < c.smallSize() {
		c.found("Partitions too fine",
			fmt.Sprintf("%s partitions, with a median of %s", report.Count(len(sizes)), report.Size(median)),
			fmt.Sprintf("%d partitions, with a median under %s", minFinePartitions, report.Size(c.smallSize())),
			"ALTER TABLE %s REPLACE PARTITION FIELD ... WITH a coarser one; then CALL system.rewrite_data_files(table => '%s')")
	}
}

func (c *checkup) manifestSizes() {
	const cure = "CALL system.rewrite_manifests(table => '%s')"
	target := c.property("commit.manifest.target-size-bytes", defaultManifestSize)
	var total, largest int64
	for _, m := range c.manifests {
		total, largest = total+m.Length, max(largest, m.Length)
	}
	if n := int64(len(c.manifests)); n > maxManifests && total/n < target/manifestSizeMultiple {
		c.found("Too many manifests", fmt.Sprintf("%s manifests, of %s on average", report.Count(n), report.Size(total/n)),
			fmt.Sprintf("more than %d, of under %s on average", maxManifests, report.Size(target/manifestSizeMultiple)), cure)
	}
	if largest > manifestSizeMultiple*target {
		c.found("Manifests too large", "the largest is "+report.Size(largest), "more than "+report.Size(manifestSizeMultiple*target), cure)
	}
}

func (c *checkup) deleteLoad(ctx context.Context) error {
	load, err := c.plan.DeleteLoad(ctx)
	var deleted int64
	for _, d := range load.Files {
		deleted += max(d.Rows, 0)
	}
	rows := c.plan.Report.Bounds.Rows
	if rows > 0 && 100*deleted >= maxDeletedPercent*rows || load.MostOnOne >= maxDeletesPerFile {
		c.found("Delete load",
			fmt.Sprintf("%s deletes against %s rows; delete files: %s, and up to %d on one data file",
				report.Count(deleted), report.Count(rows), report.Count(len(load.Files)), load.MostOnOne),
			fmt.Sprintf("%d%% of the rows, or %d delete files on one data file", maxDeletedPercent, maxDeletesPerFile),
			"CALL system.rewrite_data_files(table => '%s', options => map('delete-file-threshold', '1'))")
	}
	return err
}

func (c *checkup) snapshots() {
	if all := c.table.Snapshots; len(all) > maxSnapshots {
		c.found("Snapshots piling up", fmt.Sprintf("%s snapshots, the oldest of %s", report.Count(len(all)), all[0].Time().Format("2006-01-02")),
			fmt.Sprintf("more than %d", maxSnapshots),
			fmt.Sprintf("CALL system.expire_snapshots(table => '%%s', retain_last => %d)", maxSnapshots/2))
	}
}
