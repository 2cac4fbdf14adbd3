package s3server

import (
	"context"
	"path"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/vfs"
)

const (
	// maxDepth ends the walk of a catalog whose namespaces go round in a circle.
	maxDepth = 64

	// pagePatience ends a page early, as S3 may, before its client gives up: to learn the size of a part is to build it.
	pagePatience = 10 * time.Second
)

// A page gathers the answer to one listing, by walking the tree in byte order from where the last ended.
type page struct {
	*call
	listRequest
	deadline time.Time // from the first key on

	objects   []listedObject
	folders   []string
	last      position
	lastIn    folder // which holds the last key
	truncated bool
}

func (p *page) count() int { return len(p.objects) + len(p.folders) }

// enter resolves a folder as the page before did, if that ended within it.
func (p *page) enter(ctx context.Context, key string) (folder, error) {
	f, err := p.folderAt(ctx, key)
	below, isWithin := strings.CutPrefix(p.from.Dir, key)
	if p.from.Dir == "" || !isWithin || err == nil && !f.moves() {
		return f, err
	}
	// Below the last link, a key and its real path have the same names.
	realPath, ok := strings.CutSuffix(p.from.Real, "/"+below)
	if !ok {
		return f, vanished(err)
	}
	f, err = p.folderAt(ctx, realPath+"/")
	f.key = key
	return f, vanished(err)
}

// through remembers a folder that a link led to, for the keys that will be listed in it.
func (p *page) through(f folder) folder {
	if f.moves() {
		p.listed.add(f)
	}
	return f
}

// walk adds the keys of a folder whose next name begins with partial.
func (p *page) walk(ctx context.Context, f folder, partial string, depth int) error {
	if depth > maxDepth {
		return fault.Unsupported("%q is more than %d folders deep; list it with a delimiter", f.key, maxDepth)
	}
	names, err := p.namesIn(ctx, f, partial)
	if err != nil {
		return err
	}
	if f.key == p.from.Dir && p.from.Names != "" && p.from.Names != names.digest {
		return p.errChanged()
	}
	f.names = names.digest
	// A version may follow the first dot of a name, so only what is before that says where to look.
	stem, from := beforeDot(partial), ""
	if rest, isWithin := strings.CutPrefix(p.from.After, f.key); isWithin {
		from, _, _ = strings.Cut(rest, "/")
	} else if p.from.After > f.key {
		return nil
	}
	i, err := names.search(ctx, max(stem, beforeDot(from)))
	for ; err == nil && i < names.Len() && !p.truncated; i++ {
		var entry vfs.Entry
		if entry, err = names.Entry(ctx, i); err != nil || !strings.HasPrefix(entry.Name, stem) {
			break
		}
		err = p.visit(ctx, f, entry, depth)
	}
	return vanished(err)
}

func beforeDot(name string) string {
	stem, _, _ := strings.Cut(name, ".")
	return stem
}

// visit takes an entry whose name ends in a slash if it leads to a folder.
func (p *page) visit(ctx context.Context, f folder, entry vfs.Entry, depth int) error {
	key := f.key + entry.Name
	switch {
	case !strings.HasSuffix(key, "/"):
		return p.addObject(ctx, f, entry.Name)
	case !strings.HasPrefix(key, p.prefix):
		return nil
	case p.delimiter == "/":
		p.addFolder(f, key)
		return nil
	case key < p.from.After && !strings.HasPrefix(p.from.After, key):
		return nil
	case entry.Kind != vfs.KindLink:
		child, err := f.child(ctx, entry.Name)
		if err != nil {
			return err
		}
		return p.walk(ctx, child, "", depth+1)
	case entry.Name != p.options.MainLink+"/" && key != p.prefix+"/":
		return fault.Invalid("%q holds links such as %q, which may show the same rows again; list one of them, or give a delimiter", f.key, entry.Name)
	}
	child, err := p.enter(ctx, key)
	if err != nil {
		return err
	}
	return p.walk(ctx, p.through(child), "", depth+1)
}

// full reports whether the page has no room for one more key, which it then leaves for the next.
func (p *page) full() bool {
	p.truncated = p.count() == p.maxKeys || p.count() > 0 && p.now().After(p.deadline)
	return p.truncated
}

func (p *page) endsAt(f folder, key string) {
	if p.count() == 1 {
		p.deadline = p.now().Add(pagePatience)
	}
	p.last, p.lastIn = position{After: key, Names: f.names}, f
}

func (p *page) addFolder(f folder, key string) {
	if key > p.from.After && key != p.last.After && !p.full() {
		p.folders = append(p.folders, key)
		p.endsAt(f, key)
	}
}

func (p *page) addObject(ctx context.Context, f folder, name string) error {
	o, key, err := p.objectIn(ctx, f, name)
	if err != nil {
		return err
	}
	rest, ok := strings.CutPrefix(key, p.prefix)
	if i := strings.Index(rest, p.delimiter); ok && p.delimiter != "" && i >= 0 {
		p.addFolder(f, p.prefix+rest[:i+len(p.delimiter)])
		return nil
	}
	if !ok || key <= p.from.After || p.full() {
		return nil
	}
	if err := o.measure(ctx); err != nil {
		return err
	}
	if o.mayChangeAt(key) { // a reader may take the size from here, in place of a HEAD
		if use, err := p.readers.begin(p.keyID, key, nil, o.shown, p.arrived); err == nil {
			p.date(ctx, key, o, use)
			use.end(o.size, p.now())
		}
	}
	p.objects = append(p.objects, listedObject{key, isoTime(o.modified), rawText{o.etag()}, o.size, "STANDARD"})
	p.endsAt(f, key)
	return nil
}

// objectIn also returns the key to list, which has a version in it if the prefix spells one out, or if the folder moves.
func (p *page) objectIn(ctx context.Context, f folder, name string) (*object, string, error) {
	key := f.key + name
	if key == p.prefix && taggedName.MatchString(name) {
		o, err := p.find(ctx, key)
		return o, key, err
	}
	o, err := p.call.objectIn(ctx, f, name)
	if err == nil && o.taggable && f.moves() && key != p.prefix {
		key = f.key + o.tag(name)
	}
	return o, key, err
}

// namesIn returns the entries to walk. If none begins with partial, that may be a name which the folder does not list.
func (p *page) namesIn(ctx context.Context, f folder, partial string) (sorted, error) {
	if taggedName.MatchString(partial) {
		return sorted{Listing: vfs.Entries{{Name: partial}}}, nil
	}
	names, listErr := p.sortedNames(ctx, f, p.choose(partial))
	if partial == "" {
		return names, vanished(listErr)
	}
	if listErr == nil {
		i, err := names.search(ctx, partial)
		if err != nil {
			return names, err
		} else if i < names.Len() {
			if entry, err := names.Entry(ctx, i); err != nil || strings.HasPrefix(entry.Name, partial) {
				return names, err
			}
		}
	}
	node, _, err := vfs.Walk(ctx, p.top, path.Join(f.real, partial))
	switch {
	case isMissing(err) || partial == ".":
		return names, vanished(listErr)
	case err != nil:
		return names, err
	case vfs.KindOf(node) == vfs.KindDir:
		return sorted{Listing: vfs.Entries{{Name: partial + "/", Kind: vfs.KindLink}}}, nil
	}
	return sorted{Listing: vfs.Entries{{Name: partial}}}, nil
}

// choose returns the link that stands for its folder in this listing, if one may.
func (p *page) choose(partial string) string {
	if main := p.options.MainLink; p.delimiter != "/" && strings.HasPrefix(main, partial) {
		return main
	}
	return ""
}
