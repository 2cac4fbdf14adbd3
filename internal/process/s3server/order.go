package s3server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"sort"
	"strings"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/vfs"
)

// sorted is a Listing in S3's order: by the bytes of each name, with a slash after that of a folder.
type sorted struct {
	vfs.Listing
	order []uint32 // nil if the Listing is so ordered and spelled already

	// digest stands for all the names of a view that can change with no commit, as when its catalog plans it.
	digest string
}

func (s sorted) Entry(ctx context.Context, i int) (vfs.Entry, error) {
	if s.order == nil {
		return s.Listing.Entry(ctx, i)
	}
	entry, err := s.Listing.Entry(ctx, int(s.order[i]))
	return spelled(entry), err
}

func spelled(entry vfs.Entry) vfs.Entry {
	if entry.Kind == vfs.KindDir {
		entry.Name += "/"
	}
	return entry
}

// search returns the index of the first name that is not before from.
func (s sorted) search(ctx context.Context, from string) (i int, failure error) {
	i = sort.Search(s.Len(), func(i int) bool {
		entry, err := s.Entry(ctx, i)
		if err != nil {
			failure = err
		}
		return entry.Name >= from
	})
	return i, failure
}

// sortedNames lists a folder. If it has a link called main, its other folders are left out.
func (c *call) sortedNames(ctx context.Context, f folder, main string) (sorted, error) {
	attr, err := f.Attr(ctx)
	if err != nil {
		return sorted{}, err
	}
	listing, err := f.List(ctx)
	if err != nil {
		return sorted{}, err
	}
	if entries, ok := listing.(vfs.Entries); ok {
		return c.sortEntries(ctx, f, entries, main)
	}
	// A listing that is not held whole may be huge, and has no links. Each page needs its order, which is 4 bytes a name.
	if !attr.Immutable {
		digest := sha256.New()
		order, err := orderOf(ctx, c.options.Cache, f, listing, digest)
		return sorted{listing, order, hex.EncodeToString(digest.Sum(nil))[:tagLength]}, err
	}
	key := memo.KeyOf("key order", c.started.UnixNano(), f.real, attr.Identity, listing.Len())
	order, err := memo.Load(ctx, c.options.Cache, key, func(ctx context.Context) ([]uint32, int64, error) {
		order, err := orderOf(ctx, c.options.Cache, f, listing, nil)
		return order, 4 * int64(len(order)), err
	})
	return sorted{Listing: listing, order: order}, err
}

func (c *call) sortEntries(ctx context.Context, f folder, entries vfs.Entries, main string) (sorted, error) {
	mainLink := vfs.Entry{Name: main, Kind: vfs.KindLink}
	onlyMain := slices.Contains(entries, mainLink)
	var kept vfs.Entries
	for _, entry := range entries {
		if onlyMain && entry.Kind != vfs.KindFile && entry != mainLink {
			continue
		}
		// A link that leads nowhere is shown as a folder, whose own listing gives the reason.
		if entry.Kind == vfs.KindLink {
			if node, _, err := vfs.Walk(ctx, c.top, f.real+entry.Name); err != nil || vfs.KindOf(node) == vfs.KindDir {
				entry.Name += "/"
			}
		}
		kept = append(kept, spelled(entry))
	}
	slices.SortFunc(kept, func(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return sorted{Listing: kept}, ctx.Err()
}

// orderOf also writes the names, in that order, to digest unless it is nil.
func orderOf(ctx context.Context, budget memo.Budget, f folder, listing vfs.Listing, digest hash.Hash) ([]uint32, error) {
	const perName, leaseStep = 16 + 4, 1 << 20 // a string and an index
	used := perName * int64(listing.Len())
	leased := used
	lease, err := budget.Reserve(ctx, "sorting the names of "+f.key, leased)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	names, order := make([]string, listing.Len()), make([]uint32, listing.Len())
	for i := range names {
		entry, err := listing.Entry(ctx, i)
		if used += int64(len(entry.Name)) + 8; err == nil && used > leased+leaseStep {
			leased = used
			err = lease.Resize(ctx, leased)
		}
		if err != nil {
			return nil, err
		}
		names[i], order[i] = spelled(entry).Name, uint32(i)
	}
	slices.SortFunc(order, func(a, b uint32) int { return strings.Compare(names[a], names[b]) })
	if digest != nil {
		for _, i := range order {
			digest.Write([]byte(names[i] + "\x00"))
		}
	}
	return order, nil
}
