package s3server

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/httpd"
	"icebergfs/internal/vfs"
)

// list answers both versions of ListObjects. A page depends on its request and on the tree, and on no other request.
func (c *call) list(ctx context.Context, out *httpd.Response) error {
	p := &page{call: c, listRequest: c.listing}
	if err := p.fill(ctx, out); err != nil {
		return err
	}
	return sendDocument(out, http.StatusOK, p.document(c.bucket))
}

func (p *page) fill(ctx context.Context, out *httpd.Response) error {
	if p.maxKeys == 0 {
		return nil
	}
	if err := p.resumeByKey(ctx); err != nil {
		return err
	}
	dir, partial := path.Split(p.prefix)
	start, err := p.enter(ctx, dir)
	if err != nil && p.from.Dir != "" {
		return vanished(err)
	} else if err != nil {
		return p.failedAt(ctx, dir, err)
	}
	setRealPath(out, start.real+partial)
	out.Snapshot = vfs.SnapshotOf(start.Dir)
	if err := p.checkUnchanged(ctx); err != nil {
		return err
	}
	if err := p.walk(ctx, p.through(start), partial, 0); err != nil || !p.truncated {
		return err
	}
	p.last.Identity, err = p.lastIn.identity(ctx)
	if p.last.Identity != "" || p.last.Names != "" || p.lastIn.moves() {
		p.last.Dir, p.last.Real = p.lastIn.key, p.lastIn.real
	}
	return err
}

// resumeByKey is for a client that sends the last key in place of our token. It goes
// on in the newest snapshot, unless that lacks the version which the key names.
func (p *page) resumeByKey(ctx context.Context) error {
	dir, name := path.Split(p.from.After)
	plain, version := untag(name)
	if p.from.Dir != "" || version == "" || !strings.HasPrefix(p.from.After, p.prefix) || checkPath(dir) != nil {
		return nil //nolint:nilerr // any text may be a marker
	}
	f, err := p.folderAt(ctx, dir)
	var o *object
	if err == nil {
		o, err = p.call.objectIn(ctx, f, plain)
	}
	if isGone(err) || err == nil && !strings.HasPrefix(o.version, version) {
		return fault.Stale("the table has changed since %q was listed; list %q again, from the start", p.from.After, p.prefix)
	}
	p.from.Dir, p.from.Real = f.key, f.real
	return err
}

// checkUnchanged fails if another folder has taken the real path of the one in which the page before ended.
func (p *page) checkUnchanged(ctx context.Context) error {
	if p.from.Identity == "" {
		return nil
	}
	f, err := p.folderAt(ctx, p.from.Real)
	if err != nil {
		return vanished(err)
	}
	identity, err := f.identity(ctx)
	if err == nil && identity != p.from.Identity {
		return p.errChanged()
	}
	return err
}

func (p *page) errChanged() error {
	return fault.Stale("%q has changed between two pages; list it again", p.from.Dir)
}

func (p *page) document(bucket string) objectList {
	spell := func(key string) string { return key }
	doc := objectList{Name: bucket, MaxKeys: p.maxKeys, IsTruncated: p.truncated}
	if p.encodeKeys {
		// A space is %20 and a plus is %2B, which every way of decoding reads alike.
		doc.EncodingType, spell = "url", func(key string) string { return httpbinding.EscapePath(key, false) }
	}
	doc.Prefix, doc.Delimiter = spell(p.prefix), spell(p.delimiter)
	if p.v2 {
		doc.KeyCount, doc.StartAfter, doc.ContinuationToken = new(p.count()), spell(p.startAfter), p.token
	} else {
		doc.Marker = new(spell(p.marker))
	}
	if p.truncated && p.v2 {
		doc.NextContinuationToken = p.last.token()
	} else if p.truncated {
		doc.NextMarker = spell(p.last.marker())
	}
	for _, o := range p.objects {
		o.Key = spell(o.Key)
		doc.Contents = append(doc.Contents, o)
	}
	for _, key := range p.folders {
		doc.CommonPrefixes = append(doc.CommonPrefixes, commonPrefix{spell(key)})
	}
	return doc
}
