package s3server

import (
	"context"
	"path"

	"github.com/aws/smithy-go/encoding/httpbinding"
)

// list answers both versions of ListObjects.
func (s *Server) list(ctx context.Context, out *response, req request) error {
	p := &page{server: s, listRequest: req.list}
	if err := p.fill(ctx); err != nil {
		return err
	}
	return out.document(p.document(req.bucket))
}

func (p *page) fill(ctx context.Context) error {
	if p.maxKeys == 0 {
		return nil
	}
	dir, partial := path.Split(p.prefix)
	start, err := p.startingFolder(ctx, dir)
	if isMissing(err) {
		return nil // as in S3, where a prefix is only text
	} else if err != nil {
		return err
	}
	if err := p.walk(ctx, p.through(start), partial, 0); err != nil {
		return err
	}
	if p.truncated {
		if p.last.Identity, err = p.lastIn.identity(ctx); err != nil {
			return err
		} else if p.last.Identity != "" || p.lastIn.moves() {
			p.last.Dir, p.last.Real = p.lastIn.key, p.lastIn.real
		}
	}
	return p.noteReaders(start)
}

// startingFolder resolves the prefix in the snapshot that this client is reading.
func (p *page) startingFolder(ctx context.Context, dir string) (folder, error) {
	if p.from.Dir == "" && p.from.After != "" && p.server.readers.inUse(pageName(p.from.After), p.server.now()) {
		if err := p.resumeByKey(ctx); err != nil {
			return folder{}, err
		}
	}
	above := p.server.walkedFolderAbove(dir)
	if above == "" {
		return p.enter(ctx, dir)
	} else if p.from.Dir != "" {
		p.server.readers.prolong(above, p.from.Real, p.server.now()) // or a long folder would pass for a pause
		return p.enter(ctx, dir)
	}
	realPath, err := p.server.steadyFolder(ctx, above, above)
	if err != nil {
		return folder{}, err
	}
	f, err := p.server.folderAt(ctx, realPath+dir[len(above):])
	f.key, p.descending = dir, true
	return f, err
}

// walkedFolderAbove returns the outermost folder that someone may be walking down from, or "".
func (s *Server) walkedFolderAbove(dir string) string {
	for end := range len(dir) - 1 {
		if dir[end] == '/' && s.readers.inUse(dir[:end+1], s.now()) {
			return dir[:end+1]
		}
	}
	return ""
}

// steadyFolder returns the real path that a folder has for the read of that name.
func (s *Server) steadyFolder(ctx context.Context, name, dir string) (string, error) {
	newest, err := s.folderAt(ctx, dir)
	if err != nil {
		return "", vanished(err)
	}
	older, err := s.readers.read(name, piece, shown{newest.real, newest.real}, s.now())
	if older != nil {
		return older.real, err
	}
	return newest.real, err
}

// resumeByKey finds the snapshot for a client that sends the last key in place of our token.
func (p *page) resumeByKey(ctx context.Context) (err error) {
	p.from.Dir, _ = path.Split(p.from.After[:len(p.from.After)-1])
	p.from.Real, err = p.server.steadyFolder(ctx, pageName(p.from.After), p.from.Dir)
	return err
}

// pageName names the read of a listing that goes on after a key.
func pageName(after string) string { return "the listing after " + after }

// noteReaders records what the client may come back for with nothing of ours in hand.
func (p *page) noteReaders(start folder) error {
	s := p.server
	beginsDescent := len(p.folders) > 0 && p.delimiter == "/" && p.from.After == "" && !p.descending
	if start.moves() && beginsDescent {
		if _, err := s.readers.read(start.key, opening, shown{start.real, start.real}, s.now()); err != nil {
			return err
		}
	}
	if p.truncated && p.lastIn.moves() {
		_, err := s.readers.read(pageName(p.last.After), opening, shown{p.lastIn.real, p.lastIn.real}, s.now())
		return err
	}
	return nil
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
