package funnel

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
)

// PlanDifference plans the files of a revision that another snapshot does not
// have, or has with other deletes.
func (t *Table) PlanDifference(ctx context.Context, r metadata.Revision, other *metadata.Snapshot, filter *predicate.Expr) (*Plan, error) {
	ours, theirs, err := t.bothLists(ctx, r.Snapshot, other)
	if err != nil {
		return nil, err
	}
	ours, theirs = dropUnchanged(ours, theirs)
	p, err := t.run(ctx, input{revision: r, since: other, filter: filter, listing: listing{manifests: ours}})
	if err != nil || p.Len() == 0 {
		return p, err
	}
	rival, err := t.run(ctx, input{revision: metadata.Revision{Snapshot: other, Schema: r.Schema}, filter: filter, listing: listing{manifests: theirs}})
	if err != nil {
		return nil, err
	}
	return p.match(ctx, "not on the other side", rival, false)
}

func (t *Table) bothLists(ctx context.Context, a, b *metadata.Snapshot) (ofA, ofB []manifest.Info, err error) {
	ofA, err = t.Manifests(ctx, a)
	if err != nil {
		return nil, nil, err
	}
	ofB, err = t.Manifests(ctx, b)
	return ofA, ofB, err
}

// match keeps the files that another plan has too, deletes included, or those that it has not.
func (p *Plan) match(ctx context.Context, name string, other *Plan, shared bool) (*Plan, error) {
	return memo.Run(ctx, p.Table.env.Cache, func(ctx context.Context) (*Plan, error) { return p.matchFiles(ctx, name, other, shared) })
}

func (p *Plan) matchFiles(ctx context.Context, name string, other *Plan, shared bool) (*Plan, error) {
	const bytesPerFile = 64
	room, err := p.Table.env.Cache.Reserve(ctx, "comparing the files of two views", int64(other.Len())*bytesPerFile)
	if err != nil {
		return nil, err
	}
	defer room.Release()
	counts := make(map[fingerprint]int32, other.Len())
	for f, err := range other.Files(ctx) {
		var key fingerprint
		if err == nil {
			key, err = f.fingerprint(ctx)
		}
		if err != nil {
			return nil, err
		}
		counts[key]++
	}
	return p.narrow(ctx, name, func(_ int, f File) (bool, error) {
		key, err := f.fingerprint(ctx)
		found := counts[key] > 0
		if found {
			counts[key]--
		}
		return found == shared, err
	})
}

// A fingerprint stands for a file together with its deletes.
type fingerprint [16]byte

func (f File) fingerprint(ctx context.Context) (fingerprint, error) {
	deletes, err := f.Deletes(ctx)
	text := f.AppendPath(make([]byte, 0, 512))
	for _, d := range deletes {
		text = fmt.Appendf(text, "\x00%s\x00%d", d.Path, d.Offset)
	}
	digest := sha256.Sum256(text)
	return fingerprint(digest[:]), err
}

// dropUnchanged leaves out the data manifests that both sides have and that no
// differing delete manifest is new enough to reach.
func dropUnchanged(a, b []manifest.Info) (_, _ []manifest.Info) {
	sides := map[string]int{}
	for _, info := range a {
		sides[info.Path]++
	}
	for _, info := range b {
		sides[info.Path]--
	}
	changedDeletes := slices.DeleteFunc(slices.Concat(a, b), func(info manifest.Info) bool {
		return !info.IsDeletes || sides[info.Path] == 0 || info.Files == 0
	})
	unchanged := func(data manifest.Info) bool {
		return !data.IsDeletes && sides[data.Path] == 0 &&
			!slices.ContainsFunc(changedDeletes, func(deletes manifest.Info) bool { return deletes.Sequence >= data.MinSequence })
	}
	return slices.DeleteFunc(slices.Clone(a), unchanged), slices.DeleteFunc(slices.Clone(b), unchanged)
}
