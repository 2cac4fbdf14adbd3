package s3server

// Reading a name that moves
//
// A program on a mount opens a file once, and keeps that version until it closes
// it. S3 has no open. A client lists a prefix page by page, and then reads each
// key in several ranges. If current/ moves on between two of those requests, the
// client joins two snapshots, and for CSV it cannot even notice.
//
// Wherever the client hands something of ours back, that carries the version. A
// continuation token holds the real path that the first page was listed from
// (position.go), and a listed key has its version in its name (tagged.go).
//
// That leaves a range of a key that the user typed, such as current/export.csv.
// We cannot tell whose it is, beyond its access key, so we reason about all the
// readers at once. A version is in use from the arrival of a request that it
// answers until Options.Hold after that request's last byte. A request that needs
// nothing from before, such as HEAD, gets the newest version. A range gets:
//
//   - With no version in use, the newest.
//   - With one, that one, so that a lone reader finishes what it began. But if it
//     was last seen to be the newest more than Hold ago, an error, so that nobody
//     stays behind for good.
//   - With more, an error, since any of them may be the wrong one.
//
// A reader that pauses for no longer than Hold keeps its version in use, so it can
// be given no other. An error is no use of a version, so errors end by themselves.

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
)

const (
	maxReadKeys = 50_000

	// maxKeptPath keeps the memory of readers small. A reader of a longer path gets an error in place of an older version.
	maxKeptPath = 512

	unknownSize = math.MaxInt64
)

// shown is one version of what a key names, and its path with no link in it.
type shown struct{ version, real string }

// A usage is some requests: those that are running, and when the last that was served ended.
type usage struct {
	running int
	ended   time.Time
}

func (u usage) isSince(t time.Time) bool { return u.running > 0 || !u.ended.Before(t) }

// A held version is one that a key has shown lately.
type held struct {
	shown
	usage
	size   int64
	newest time.Time // when it was last seen to be the newest
}

// A reading is all that is remembered of a key.
type reading struct {
	versions []*held
	pieces   usage // the ranges that were less than a whole version

	dated string // the version that was last given a date
	date  time.Time
}

// readers applies the rule above. It does no I/O.
type readers struct {
	hold time.Duration
	most int

	mu   sync.Mutex
	keys map[memo.Key]*reading
}

func newReaders(hold time.Duration, most int) *readers {
	return &readers{hold: hold, most: most, keys: map[memo.Key]*reading{}}
}

// A use is a request that has been given a version.
type use struct {
	shown
	readers *readers
	reading *reading
	held    *held
	isPiece bool
}

// begin chooses the version for a request, and the caller must end its use. wanted is nil if the request needs nothing that went before.
func (r *readers) begin(keyID, key string, wanted *byteRange, newest shown, arrived time.Time) (*use, error) {
	name, since := memo.KeyOf("read", keyID, key), arrived.Add(-r.hold)
	r.mu.Lock()
	defer r.mu.Unlock()
	k, isKept := r.reading(name, since)
	if !isKept && newest.real != key {
		return nil, slowDown.because("over %d keys under moving names are being read; use pinned ones, such as %q", r.most, newest.real)
	}
	chosen := k.seeNewest(newest, arrived)
	// A range that is a whole version joins nothing, unless its reader has a piece already.
	if wanted != nil && (!wanted.covers(chosen.size) || k.pieces.isSince(since)) {
		switch inUse := k.inUse(since); {
		case len(inUse) > 1:
			return nil, fault.Stale("%q is being read from both before and after a commit, and this request does not say which it wants; "+
				"try again in %v%s", key, r.hold, orPinned(key, newest))
		case len(inUse) == 0 || inUse[0] == chosen:
		case inUse[0].newest.Before(since) || inUse[0].real == "":
			return nil, fault.Stale("%q has changed since this read began; begin again in %v%s", key, r.hold, orPinned(key, newest))
		default:
			chosen = inUse[0]
		}
	}
	u := &use{shown: chosen.shown, readers: r, reading: k, held: chosen, isPiece: wanted != nil && !wanted.covers(chosen.size)}
	chosen.running++
	if u.isPiece {
		k.pieces.running++
	}
	return u, nil
}

// reading reports false if there is no room to keep a new one. To forget a key that is in use would let its readers mix.
func (r *readers) reading(name memo.Key, since time.Time) (_ *reading, isKept bool) {
	if k := r.keys[name]; k != nil {
		return k, true
	}
	if len(r.keys) == r.most {
		maps.DeleteFunc(r.keys, func(_ memo.Key, k *reading) bool { return len(k.inUse(since)) == 0 })
	}
	if len(r.keys) == r.most {
		return &reading{}, false
	}
	r.keys[name] = &reading{}
	return r.keys[name], true
}

func (k *reading) inUse(since time.Time) []*held {
	return slices.DeleteFunc(slices.Clone(k.versions), func(h *held) bool { return !h.isSince(since) })
}

func (k *reading) seeNewest(newest shown, now time.Time) *held {
	// Of those that are not running, the last two are enough to tell one in use from more.
	slices.SortFunc(k.versions, func(a, b *held) int { return cmp.Or(a.running-b.running, b.ended.Compare(a.ended)) })
	for len(k.versions) > 2 && k.versions[2].running == 0 {
		k.versions = slices.Delete(k.versions, 2, 3)
	}
	i := slices.IndexFunc(k.versions, func(h *held) bool { return h.version == newest.version })
	if i < 0 {
		i, k.versions = len(k.versions), append(k.versions, &held{size: unknownSize})
	}
	h := k.versions[i]
	h.shown, h.newest = newest, later(h.newest, now)
	if len(h.real) > maxKeptPath {
		h.real = ""
	}
	return h
}

func orPinned(key string, newest shown) string {
	if newest.real == key {
		return ""
	}
	return fmt.Sprintf(", or read %q, which a commit does not move", newest.real)
}

// date returns the version's Last-Modified. It is later than the one before it, even if both were committed in one second.
func (u *use) date(earliest time.Time) time.Time {
	u.readers.mu.Lock()
	defer u.readers.mu.Unlock()
	if k := u.reading; k.dated != u.version {
		k.dated, k.date = u.version, later(earliest, k.date.Add(time.Second))
	}
	return u.reading.date
}

// end takes the zero time for a request that was refused.
func (u *use) end(size int64, now time.Time) {
	u.readers.mu.Lock()
	defer u.readers.mu.Unlock()
	u.held.usage = usage{u.held.running - 1, later(u.held.ended, now)}
	u.held.size = min(u.held.size, size)
	if u.isPiece {
		u.reading.pieces = usage{u.reading.pieces.running - 1, later(u.reading.pieces.ended, now)}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
