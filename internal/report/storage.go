package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/stored"
)

// youngFile is the age under which remove_orphan_files, by default, leaves a file to its writer.
const youngFile = 3 * 24 * time.Hour

// An amount is a stored.Amount in storage.json.
type amount stored.Amount

func (a amount) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Files *int64 `json:"files"`
		Bytes *int64 `json:"bytes"`
	}{known(a.Files), known(a.Bytes)})
}

func (a amount) String() string { return Size(a.Bytes) + " in " + plural(a.Files, "file") }

// storageSummary is storage.json. Total is the sum of the amounts above it, less those that could not be listed.
type storageSummary struct {
	Location     string            `json:"location"`
	LiveData     amount            `json:"live_data"`
	LiveDeletes  amount            `json:"live_deletes"`
	Branches     map[string]amount `json:"branches"`
	Tags         map[string]amount `json:"tags"`
	SeveralRefs  amount            `json:"several_refs"`
	OldSnapshots amount            `json:"old_snapshots"`
	Metadata     amount            `json:"metadata"`
	Unreferenced amount            `json:"unreferenced"`
	SetAside     amount            `json:"set_aside"`
	Total        amount            `json:"total"`
	Expiry       expirySummary     `json:"expiry"`
	Notes        []string          `json:"notes"`
}

type expirySummary struct {
	Snapshots     int    `json:"snapshots"`
	Data          amount `json:"data"`
	Deletes       amount `json:"deletes"`
	Manifests     amount `json:"manifests"`
	ManifestLists amount `json:"manifest_lists"`
	Statistics    amount `json:"statistics"`
	Total         amount `json:"total"`
}

func summariseStorage(t *funnel.Table, s *stored.Survey) *storageSummary {
	freed := s.Expirable
	out := &storageSummary{
		Location: s.Location, LiveData: amount(s.LiveData), LiveDeletes: amount(s.LiveDeletes), Branches: map[string]amount{}, Tags: map[string]amount{},
		SeveralRefs: amount(s.SeveralRefs), OldSnapshots: amount(s.Old), Metadata: amount(s.Metadata), SetAside: amount(s.SetAside),
		Expiry: expirySummary{
			s.OldSnapshots, amount(freed[stored.DataFile]), amount(freed[stored.DeleteFile]), amount(freed[stored.ManifestFile]),
			amount(freed[stored.ManifestListFile]), amount(freed[stored.StatisticsFile]), amount(stored.Amount{}.Plus(freed[:]...)),
		},
		Notes: storageNotes(t, s),
	}
	var strays stored.Amount
	for _, stray := range s.Unreferenced {
		strays = strays.Plus(stored.Amount{Files: 1, Bytes: stray.Size})
	}
	total := strays.Plus(s.LiveData, s.LiveDeletes, s.SeveralRefs, s.Old, s.Metadata, s.SetAside)
	for name, ref := range t.Refs {
		if total = total.Plus(s.ByRef[name]); ref.IsTag() {
			out.Tags[name] = amount(s.ByRef[name])
		} else if name != metadata.MainBranch || s.ByRef[name].Files > 0 {
			out.Branches[name] = amount(s.ByRef[name])
		}
	}
	out.Unreferenced, out.Total = amount(strays), amount(total)
	if unknown := (amount{manifest.Unknown, manifest.Unknown}); s.ListingError != nil {
		out.Unreferenced, out.SetAside = unknown, unknown
	} else if s.Rival != "" {
		out.Unreferenced = unknown
	}
	return out
}

// storageNotes says what the figures leave out, and what to know before acting on them.
func storageNotes(t *funnel.Table, s *stored.Survey) []string {
	notes := []string{}
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(t.Source.Caveat != "", "This state of the table is a guess: %s.", t.Source.Caveat)
	note(t.SharesFiles(), "gc.enabled is off, so the table's files may be another's too, and an expiry is refused.")
	note(s.ListingError != nil, "The location could not be listed, so the total is only of what the metadata names: %v.", s.ListingError)
	note(s.Rival != "", "No file is called unreferenced, as %v.", errRival(s))
	note(s.Unseen > 0, "Of the data and delete files, %s not seen in the location: elsewhere, or missing. No other place was listed.", Count(s.Unseen))
	for _, property := range []string{"write.data.path", "write.metadata.path"} {
		note(t.Properties[property] != "", "%s is %s. It was listed only if it lies in the location.", property, t.Properties[property])
	}
	note(len(s.Unreferenced) > 0, "An unreferenced file may belong to a commit in flight, or to another table that shares the location. See unreferenced.tsv.")
	return notes
}

func errRival(s *stored.Survey) error {
	return fault.Unsupported("%s may be a later state of the table, a failed commit or another table's, and may name files that this state does not", s.Rival)
}

// StorageJSON writes storage.json.
func StorageJSON(w io.Writer, t *funnel.Table, s *stored.Survey) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(summariseStorage(t, s))
}

// StorageText writes storage.txt.
func StorageText(w io.Writer, t *funnel.Table, survey *stored.Survey) error {
	s, out := summariseStorage(t, survey), newPage(w)
	out.linef("location  %s", escape.Line(s.Location))
	table := [][]string{{"kept as", "files", "bytes", ""}}
	row := func(label string, a amount, always bool) {
		bar := ""
		if a.Bytes >= 0 && s.Total.Bytes >= 0 {
			bar = Bar(a.Bytes, s.Total.Bytes)
		}
		if always || a.Files != 0 {
			table = append(table, []string{label, Count(a.Files), Size(a.Bytes), bar})
		}
	}
	row("live data", s.LiveData, true)
	row("live deletes", s.LiveDeletes, false)
	for _, name := range slices.Sorted(maps.Keys(s.Branches)) {
		row("only by branch "+escape.Line(name), s.Branches[name], false)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Tags)) {
		row("only by tag "+escape.Line(name), s.Tags[name], false)
	}
	row("by several branches or tags", s.SeveralRefs, false)
	row("only by old snapshots", s.OldSnapshots, true)
	row("metadata", s.Metadata, true)
	row("unreferenced", s.Unreferenced, true)
	row("hidden, or perhaps in use", s.SetAside, false)
	writeTable(out, append(table, []string{"total", Count(s.Total.Files), Size(s.Total.Bytes), ""}))

	if e := s.Expiry; e.Snapshots == 0 {
		out.linef("\nAn expiry would free nothing: the table has no old snapshot.")
	} else if !t.SharesFiles() {
		out.linef("\nExpiring the %s that no branch or tag points at would free %s, metadata included.", plural(int64(e.Snapshots), "snapshot"), e.Total)
	}
	for _, note := range s.Notes {
		out.linef("%s", escape.Line(note))
	}
	return out.Flush()
}

// Unreferenced writes unreferenced.tsv. It fails where the list would not be whole.
func Unreferenced(w io.Writer, t *funnel.Table, s *stored.Survey) error {
	if s.ListingError != nil {
		return fmt.Errorf("the table's location could not be listed: %w", s.ListingError)
	} else if s.Rival != "" {
		return errRival(s)
	}
	caution := "another table may share the location"
	if t.SharesFiles() {
		caution = "gc.enabled is off; " + caution
	}
	if t.Source.Caveat != "" {
		caution = "the table's state is a guess; " + caution
	}
	out := newPage(w)
	out.linef("uri\tbytes\tmodified\tage_days\tcaution")
	for _, stray := range s.Unreferenced {
		age, young := max(s.Time.Sub(stray.Modified), 0), ""
		if age < youngFile {
			young = "young, so it may belong to a commit in flight; "
		}
		out.linef("%s\t%d\t%s\t%d\t%s%s", TextCell(stray.URI), stray.Size, stray.Modified.UTC().Format(timeLayout), age/(24*time.Hour), young, caution)
	}
	return out.Flush()
}
