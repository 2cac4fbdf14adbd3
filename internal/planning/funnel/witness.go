package funnel

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/scan"
)

// Counts and their witnesses
//
// Five places say how many files or rows there are: the snapshot's summary, the
// parent snapshot, the manifest list, the manifest and the file itself. When two
// disagree, either a writer slipped in its sums, which is common and harmless, or
// something was cut short or replaced, and reading on would silently lose rows.
// Nothing else shows that damage, since Avro cut between two blocks is still valid.
//
// There is one rule. Where another witness shows a figure to be the writer's
// slip, the table is read, and its plan carries a caveat. Otherwise the read fails.
//
//	The disagreement                  Is a slip if
//	A list has fewer files than       the list ends in a short block; or the summary's rows
//	its summary                       are all there; or the parent's list plus this commit
//	                                  gives this list; or the manifests hold more than it says
//	A manifest has fewer entries      its length is the one listed; or the summary also says
//	than its list                     that the list overstates; or it is longer than listed
//	A data file has other rows        the list disputes the manifest's rows; or the summary
//	than its manifest                 does, and the file has its listed size
//	A delete file has other rows      the list disputes them, or the file has its listed size
//
// The first two are judged here. For the others this file decides who disputes
// what, and scan.RowCount judges once the file is open. A count that is disputed
// is never added up for count.txt: the file is asked.

// figures are the files and rows of one kind of content. Either may be manifest.Unknown.
type figures struct{ files, rows int64 }

// A content is data or deletes, and the names that a summary has for it.
type content struct {
	isDeletes                            bool
	name                                 string
	totalFiles, addedFiles, removedFiles string
	totalRows                            []string
}

var (
	dataContent   = content{false, "data", "total-data-files", "added-data-files", "deleted-data-files", []string{"total-records"}}
	deleteContent = content{true, "delete", "total-delete-files", "added-delete-files", "removed-delete-files",
		[]string{"total-position-deletes", "total-equality-deletes"}}
)

func (c content) listed(manifests []manifest.Info) figures {
	var sum Counts
	for i := range manifests {
		if info := &manifests[i]; info.IsDeletes == c.isDeletes {
			sum.Add(Counts{Files: info.Files, Rows: info.Rows})
		}
	}
	return figures{sum.Files, sum.Rows}
}

// A summary is what a writer said of its commit.
type summary map[string]string

// sum adds up those figures. It is manifest.Unknown if any is missing.
func (s summary) sum(names ...string) (total int64) {
	for _, name := range names {
		n, err := strconv.ParseInt(s[name], 10, 64)
		if err != nil || n < 0 {
			return manifest.Unknown
		}
		total += n
	}
	return total
}

// change is added less removed. Writers leave out a figure that is zero.
func (s summary) change(added, removed string) int64 {
	return max(s.sum(added), 0) - max(s.sum(removed), 0)
}

// A hearing weighs one manifest list against its witnesses.
type hearing struct {
	table    *Table
	snapshot *metadata.Snapshot
	list     *manifest.List
	summary  summary

	// parent reads the parent's list when it is first needed. It is nil if that cannot be had.
	parent func() (*manifest.List, error)
}

// checkList returns the caveats on a list, and marks in it what the summary disputes.
func (t *Table) checkList(ctx context.Context, s *metadata.Snapshot, list *manifest.List) (caveats []string, _ error) {
	h := hearing{t, s, list, s.Summary(), sync.OnceValues(func() (*manifest.List, error) { return t.parentList(ctx, s) })}
	for _, c := range []content{dataContent, deleteContent} {
		listed, claimed := c.listed(list.Manifests).files, h.summary.sum(c.totalFiles)
		if listed == manifest.Unknown || claimed == manifest.Unknown || listed == claimed {
			continue
		}
		h.mark(c, func(info *manifest.Info) {
			if info.FilesOverstated = listed > claimed; listed < claimed && info.Files == 0 {
				info.Files = manifest.Unknown // or it would be skipped unopened
			}
		})
		if listed < claimed {
			if whole, err := h.isWhole(ctx, c, listed, claimed); err != nil {
				return nil, err
			} else if !whole {
				return nil, fault.Corrupt("the manifest list %s is cut short: it lists %d of the snapshot's %d %s files",
					t.Locate(s.ManifestList), listed, claimed, c.name)
			}
		}
		caveats = append(caveats, fmt.Sprintf("the snapshot's summary says %d %s files and its manifest list %d, which is the writer's slip", claimed, c.name, listed))
	}
	caveat, err := h.checkRows()
	if caveat != "" {
		caveats = append(caveats, caveat)
	}
	return caveats, err
}

func (t *Table) parentList(ctx context.Context, s *metadata.Snapshot) (*manifest.List, error) {
	parent := t.Parent(s)
	switch {
	case s.ParentID == nil && !t.FollowsLostCommit(s):
		return new(manifest.List), nil
	case parent == nil:
		return nil, nil
	}
	list, err := t.readList(ctx, parent)
	if errors.Is(err, syscall.ESTALE) || errors.Is(err, fault.ErrCorrupt) {
		return nil, nil
	}
	return list, err
}

func (h *hearing) mark(c content, change func(*manifest.Info)) {
	for i := range h.list.Manifests {
		if info := &h.list.Manifests[i]; info.IsDeletes == c.isDeletes {
			change(info)
		}
	}
}

// isWhole reports whether any witness clears a list that has fewer files than its summary.
func (h *hearing) isWhole(ctx context.Context, c content, listed, claimed int64) (bool, error) {
	// A cut would have taken rows along with the files.
	rows := h.summary.sum(c.totalRows...)
	if h.list.LooksWhole || rows > 0 && c.listed(h.list.Manifests).rows >= rows {
		return true, nil
	}
	if follows, err := h.followsParent(c, listed); follows || err != nil {
		return follows, err
	}
	var found atomic.Int64
	err := forEach(ctx, len(h.list.Manifests), func(ctx context.Context, i int) error {
		if info := &h.list.Manifests[i]; info.IsDeletes == c.isDeletes {
			m, err := h.table.loadManifest(ctx, info, newColumnSet(nil))
			if err != nil {
				return err
			}
			found.Add(int64(m.Len()))
		}
		return nil
	})
	return found.Load() >= claimed, err
}

// followsParent reports whether the commit's own figures lead from its parent's list to this one.
func (h *hearing) followsParent(c content, listed int64) (bool, error) {
	var own int64
	for _, info := range h.list.Manifests {
		if info.SnapshotID == h.snapshot.ID && info.IsDeletes == c.isDeletes {
			own += max(info.AddedFiles, 0)
		}
	}
	added, removed := h.summary.sum(c.addedFiles), h.summary.sum(c.removedFiles)
	// A writer that counts what it adds leaves out only zeros. Without that count, what is missing may be what it added.
	countsAdded := max(h.summary.sum(dataContent.addedFiles), h.summary.sum(deleteContent.addedFiles), removed) >= 0
	replacedAll := own == listed && added == listed && removed == manifest.Unknown && h.summary["operation"] == "overwrite" && !h.hasDeletes()
	if own < added || replacedAll {
		return replacedAll, nil
	}
	parent, err := h.parent()
	if parent == nil {
		return false, err
	}
	before := c.listed(parent.Manifests).files
	if before == manifest.Unknown || before+own-max(removed, 0) != listed {
		return false, nil
	}
	inheritsExcess := h.parentSummary().sum(c.totalFiles)-before == h.summary.sum(c.totalFiles)-listed
	return countsAdded || inheritsExcess, nil
}

// parentSummary is empty for the first snapshot.
func (h *hearing) parentSummary() summary {
	if parent := h.table.Parent(h.snapshot); parent != nil {
		return parent.Summary()
	}
	return nil
}

// hasDeletes reports whether the list or the summary knows of any delete file.
func (h *hearing) hasDeletes() bool {
	return h.summary.sum(deleteContent.totalFiles) > 0 || deleteContent.listed(h.list.Manifests).files != 0
}

// checkRows marks the list's rows as disputed, unless the summary or else the parent bears them out.
func (h *hearing) checkRows() (caveat string, _ error) {
	listed, claimed := dataContent.listed(h.list.Manifests).rows, h.summary.sum(dataContent.totalRows...)
	lessDeletes := listed - deleteContent.listed(h.list.Manifests).rows // some writers give this as the total
	if listed == manifest.Unknown || claimed == manifest.Unknown || claimed == listed || claimed == lessDeletes {
		return "", nil
	}
	caveat = fmt.Sprintf("the snapshot's summary says %d rows and its manifest list %d", claimed, listed)
	parent, err := h.parent()
	if err != nil {
		return "", err
	}
	if parent != nil {
		// A parent whose own rows are disputed is no witness.
		before := dataContent.listed(parent.Manifests).rows
		stands := before == max(h.parentSummary().sum(dataContent.totalRows...), 0)
		if stands && before+h.summary.change("added-records", "deleted-records") == listed {
			return caveat + ", which is the writer's slip", nil
		}
	}
	h.mark(dataContent, func(info *manifest.Info) { info.RowsDisputed = true })
	return caveat + ", so rows are counted in the files", nil
}

// checkManifest fails for a manifest that was cut short.
func checkManifest(m *manifest.Manifest, info *manifest.Info) error {
	listed := max(info.Entries, info.Files)
	lacksEntries := m.Entries < listed && !info.FilesOverstated
	switch {
	case m.Length == info.Length, info.Length > 0 && m.Length > info.Length:
	case lacksEntries, m.Length < info.Length && listed == manifest.Unknown:
		return fmt.Errorf("it is cut short: it has %d entries in %d bytes, and the manifest list says %d bytes", m.Entries, m.Length, info.Length)
	}
	return nil
}

// disputeOver returns who contradicts the row counts in a manifest.
func disputeOver(m *manifest.Manifest, info *manifest.Info) scan.Dispute {
	switch {
	case m.Rows != info.Rows && min(m.Rows, info.Rows) != manifest.Unknown:
		return scan.DisputedByList
	case info.RowsDisputed:
		return scan.DisputedBySummary
	}
	return scan.Undisputed
}

// caveatOn says where a manifest that was read differs from its list, or is empty.
func (t *Table) caveatOn(m *manifest.Manifest, info *manifest.Info) string {
	switch {
	case disputeOver(m, info) == scan.DisputedByList:
		return fmt.Sprintf("the manifest %s says %d rows and its list %d, so rows are counted in the files", t.Locate(info.Path), m.Rows, info.Rows)
	case info.Files != manifest.Unknown && info.Files != int64(m.Len()):
		return fmt.Sprintf("the manifest %s has %d files and its list says %d, which is the writer's slip", t.Locate(info.Path), m.Len(), info.Files)
	}
	return ""
}
