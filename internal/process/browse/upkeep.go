package browse

import (
	"cmp"
	"context"
	"maps"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"
)

const partitionsOnAPage = 25

// An amount is a row of a picture.
type amount struct {
	Name         string `json:"-"`
	Files, Bytes known
}

func (v *visit) upkeepPage(ctx context.Context) error {
	t, _, err := v.table(ctx)
	if err != nil {
		return err
	}
	return v.show(ctx, v.frame(t.names, true, nil), parts{
		"health": t.health, "sizes": t.fileSizes,
		"storage":    func(ctx context.Context) (any, error) { return v.storage(ctx, t) },
		"partitions": func(ctx context.Context) (any, error) { return v.partitions(ctx, t) },
	})
}

func (t table) health(ctx context.Context) (any, error) {
	var health struct {
		OK                                      bool
		Findings                                []struct{ Check, Found, Threshold, Cure string }
		NotLookedAt                             []string `json:"not_looked_at"`
		Files                                   known    `json:"data_files"`
		Bytes, Partitions, Manifests, Snapshots known
	}
	return &health, readJSON(ctx, t, "health.json", &health)
}

// fileSizes has a class for each power of two from the least to the greatest, with files or without.
func (t table) fileSizes(ctx context.Context) (any, error) {
	var health struct {
		Sizes []struct {
			Under uint64
			Files int64
		} `json:"file_sizes"`
	}
	var data struct {
		Classes []amount
		Most    int64
	}
	err := readJSON(ctx, t, "health.json", &health)
	for _, class := range health.Sizes {
		for least := health.Sizes[0].Under; len(data.Classes) < bits.Len64(class.Under/least); {
			data.Classes = append(data.Classes, amount{Name: humanize.IBytes(least << len(data.Classes))})
		}
		data.Classes[len(data.Classes)-1].Files.N, data.Most = class.Files, max(data.Most, class.Files)
	}
	return data, err
}

func (v *visit) storage(ctx context.Context, t table) (any, error) {
	var s struct {
		LiveData                      amount `json:"live_data"`
		LiveDeletes                   amount `json:"live_deletes"`
		SeveralRefs                   amount `json:"several_refs"`
		Old                           amount `json:"old_snapshots"`
		SetAside                      amount `json:"set_aside"`
		Branches, Tags                map[string]amount
		Metadata, Unreferenced, Total amount
		Expiry                        struct {
			Snapshots int64
			Total     amount
		}
		Notes []string
		Kinds []amount `json:"-"`
	}
	if err := readJSON(ctx, t, "storage.json", &s); err != nil {
		return nil, err
	}
	add := func(name string, parts ...amount) {
		sum := amount{Name: name}
		for _, a := range parts {
			sum.Files.N, sum.Bytes.N = sum.Files.N+a.Files.N, sum.Bytes.N+a.Bytes.N
		}
		if sum.Files.N != 0 {
			s.Kinds = append(s.Kinds, sum)
		}
	}
	add("Live data", s.LiveData)
	add("Live deletes", s.LiveDeletes)
	add("Kept only by branches and tags", slices.AppendSeq(slices.AppendSeq([]amount{s.SeveralRefs}, maps.Values(s.Branches)), maps.Values(s.Tags))...)
	add("Kept only by old snapshots", s.Old)
	add("Metadata", s.Metadata)
	add("Unreferenced", s.Unreferenced)
	add("Hidden, or perhaps in use", s.SetAside)
	for i, note := range s.Notes {
		s.Notes[i] = v.discreet(note)
	}
	return s, nil
}

func (v *visit) partitions(ctx context.Context, t table) (any, error) {
	all, err := readReport(ctx, t, "current/partitions.tsv", func(c []string) amount {
		return amount{cmp.Or(c[0], "(the whole table)"), known{figure(c[1])}, known{figure(c[3])}}
	})
	slices.SortStableFunc(all, func(a, b amount) int { return cmp.Compare(b.Bytes.N, a.Bytes.N) })
	var data struct {
		Partitions []amount
		Pager      pager
		Largest    int64
	}
	data.Partitions, data.Pager = paged(v, all, partitionsOnAPage)
	if len(all) > 0 {
		data.Largest = all[0].Bytes.N
	}
	return data, err
}
