package directory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
)

// maxRivals bounds the files of one number that are opened to compare them.
const maxRivals = 64

// A candidate is a metadata file that has been read.
type candidate struct {
	metadataFile
	text    []byte
	uuid    string
	updated int64
}

// guess picks the current metadata file from a listing, for want of a usable hint.
func (p *tableDir) guess(ctx context.Context, hint string, previous *catalog.Table) (*catalog.Table, error) {
	entries, err := p.store.List(ctx, p.metadataDir)
	if err != nil {
		return nil, err
	}
	files := metadataFiles(entries)
	if len(files) == 0 {
		return nil, fault.Corrupt("%s holds no *.metadata.json file", p.metadataDir)
	}
	slices.SortFunc(files, func(a, b metadataFile) int { // the likeliest first
		return cmp.Or(cmp.Compare(b.naming, a.naming), cmp.Compare(b.number, a.number), b.ModTime.Compare(a.ModTime), cmp.Compare(b.Name, a.Name))
	})
	version := listingFingerprint(hint, files)
	if previous != nil && previous.Version == version {
		return previous, nil
	}

	heads, witnesses := suspects(files)
	var best *candidate
	for _, file := range heads {
		head, err := p.examine(ctx, file)
		if err == nil && best != nil {
			err = p.sameTable(best, head)
		}
		if err != nil {
			return nil, err
		}
		if best == nil || head.updated > best.updated {
			best = head
		}
	}
	for _, file := range witnesses {
		// An old file that is gone or broken does not put the newest in doubt.
		if witness, err := p.examine(ctx, file); err == nil {
			if err := p.sameTable(best, witness); err != nil {
				return nil, err
			}
		}
	}
	return p.state(best.Name, best.text, version, caveatFor(best, len(heads), hint)), nil
}

func caveatFor(best *candidate, heads int, hint string) string {
	naming, number := parseStem(hint)
	isHinted := naming == renamed && best.naming == staged && number == best.number
	if heads == 1 && (best.naming == renamed || isHinted) {
		return ""
	}
	reason := "there is no usable " + hintName
	if hint != "" {
		reason = fmt.Sprintf("%s (%q) does not settle it", hintName, hint)
	}
	return fmt.Sprintf("%s is a guess, as %s: it is the latest metadata file, but its commit may have failed. The table's catalog knows", best.Name, reason)
}

// suspects chooses the few files worth opening, from files in sorted order.
// Heads may be current: the highest number of each naming. Witnesses would show
// a second table in the directory, which starts counting anew: the lowest
// number, the highest that occurs twice, and the file written last.
func suspects(files []metadataFile) (heads, witnesses []metadataFile) {
	var runs [][]metadataFile // of one naming and number
	for start := 0; start < len(files); {
		end := start + 1
		for end < len(files) && files[end].naming == files[start].naming && files[end].number == files[start].number {
			end++
		}
		runs = append(runs, files[start:min(end, start+maxRivals)])
		start = end
	}
	sawTwice := false
	for i, run := range runs {
		switch {
		case i == 0 || runs[i-1][0].naming != run[0].naming:
			heads = append(heads, run...)
		case i == len(runs)-1 || runs[i+1][0].naming != run[0].naming:
			witnesses = append(witnesses, run...)
		case len(run) > 1 && !sawTwice:
			witnesses, sawTwice = append(witnesses, run...), true
		}
	}
	last := slices.MaxFunc(files, func(a, b metadataFile) int { return a.ModTime.Compare(b.ModTime) })
	if !slices.Contains(heads, last) && !slices.Contains(witnesses, last) {
		witnesses = append(witnesses, last)
	}
	return heads, witnesses
}

// examine decodes only as far as the two fields it needs, which writers put first.
func (p *tableDir) examine(ctx context.Context, file metadataFile) (*candidate, error) {
	uri := join(p.metadataDir, file.Name)
	text, err := catalog.ReadMetadata(ctx, p.store, uri)
	if err != nil {
		return nil, err
	}
	c := &candidate{metadataFile: file, text: text}
	decoder := json.NewDecoder(bytes.NewReader(text))
	_, err = decoder.Token()
	for err == nil && (c.uuid == "" || c.updated == 0) {
		var key json.Token
		if key, err = decoder.Token(); err != nil || key == json.Delim('}') {
			break
		}
		switch key {
		case "table-uuid":
			err = decoder.Decode(&c.uuid)
		case "last-updated-ms":
			err = decoder.Decode(&c.updated)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err != nil {
		return nil, fault.Corrupt("%s: the metadata file is cut short or is not JSON: %v", uri, err)
	}
	return c, nil
}

func (p *tableDir) sameTable(a, b *candidate) error {
	if a.uuid == "" || b.uuid == "" || a.uuid == b.uuid {
		return nil
	}
	return fault.Unsupported("%s holds more than one table: %s has table-uuid %q and %s has %q. Give the metadata file that you want, or the table's catalog",
		p.metadataDir, a.Name, a.uuid, b.Name, b.uuid)
}

func listingFingerprint(hint string, files []metadataFile) string {
	digest := xxhash.New()
	for _, file := range files {
		_, _ = digest.WriteString(fingerprint(file.Entry))
	}
	return hint + " " + strconv.FormatUint(digest.Sum64(), 16)
}
