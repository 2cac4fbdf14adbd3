package funnel

import (
	"context"
	"crypto/sha256"
	"path"
	"strings"

	"icebergfs/internal/base/memo"
)

// A FileID stands for a stored file under any of the usual spellings of its URI.
type FileID [16]byte

// BytesPerID is about what an entry takes in a growing map of FileIDs.
const BytesPerID = 56

// IDOf takes a URI as Table.Locate returns it.
func IDOf(uri string) FileID {
	uri = canonical(uri)
	if strings.HasPrefix(uri, "/") { // in a bucket, a//b is not a/b
		uri = path.Clean(uri)
	}
	digest := sha256.Sum256([]byte(uri))
	return FileID(digest[:])
}

// ByURI returns a function that finds the index of the plan's file at a URI. Release the lease after its last call.
func (p *Plan) ByURI(ctx context.Context) (find func(uri string) (int, bool), _ memo.Lease, _ error) {
	room, err := p.Table.env.Cache.Reserve(ctx, "comparing the files of two views", int64(p.Len())*BytesPerID)
	if err != nil {
		return nil, nil, err
	}
	index, i := make(map[FileID]int32, p.Len()), int32(0)
	for f, err := range p.Files(ctx) {
		if err != nil {
			room.Release()
			return nil, nil, err
		}
		index[IDOf(p.Table.Locate(f.Path()))] = i
		i++
	}
	return func(uri string) (int, bool) {
		i, found := index[IDOf(uri)]
		return int(i), found
	}, room, nil
}
