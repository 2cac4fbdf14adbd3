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
	server *Server
	listRequest
	deadline   time.Time // from the first key on
	descending bool      // the prefix is within a folder that a client is walking down

	objects   []listedObject
	folders   []string
	last      position
	lastIn    folder // which holds the last key
	truncated bool
}

func (p *page) count() int { return len(p.objects) + len(p.folders) }

// enter resolves a folder as the page before did, if that ended within it.
func (p *page) enter(ctx context.Context, key string) (folder, error) {
	f, err := p.server.folderAt(ctx, key)
	below, isWithin := strings.CutPrefix(p.from.Dir, key)
	if p.from.Dir == "" || !isWithin || err == nil && !f.moves() {
		return f, err
	}
	// Below the last link, a key and its real path have the same names.
	realPath, ok := strings.CutSuffix(p.from.Real, "/"+below)
	if !ok {
		return f, vanished(err)
	}
	f, err = p.server.folderAt(ctx, realPath+"/")
	f.key = key
	return f, vanished(err)
}

// through remembers a folder that a link led to, for the keys that will be listed in it.
func (p *page) through(f folder) folder {
	if f.moves() {
		p.server.listed.add(f)
	}
	return f
}

// walk adds the keys of a folder whose next name begins with partial.
func (p *page) walk(ctx context.Context, f folder, partial string, depth int) error {
	if depth > maxDepth {
		return fault.Unsupported("%q is more than %d folders deep; list it with a delimiter", f.key, maxDepth)
	}
	if err := p.checkUnchanged(ctx, f); err != nil {
		return err
	}
	names, err := p.namesIn(ctx, f, partial)
	if err != nil {
		return err
	}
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

// checkUnchanged fails if the page before ended in this folder, and another has taken its real path since.
func (p *page) checkUnchanged(ctx context.Context, f folder) error {
	if p.from.Identity == "" || p.from.Dir != f.key {
		return nil
	}
	identity, err := f.identity(ctx)
	if err == nil && identity != p.from.Identity {
		err = fault.Stale("%q has changed between two pages; list it again", f.key)
	}
	return err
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
		child, err := p.server.folderAt(ctx, f.real+entry.Name)
		if child.key = key; err != nil {
			return err
		}
		return p.walk(ctx, child, "", depth+1)
	case entry.Name != p.server.options.MainLink+"/" && key != p.prefix+"/":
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
	p.truncated = p.count() == p.maxKeys || p.count() > 0 && p.server.now().After(p.deadline)
	return p.truncated
}

func (p *page) endsAt(f folder, key string) {
	if p.count() == 1 {
		p.deadline = p.server.now().Add(pagePatience)
	}
	p.last, p.lastIn = position{After: key}, f
}

func (p *page) addFolder(f folder, key string) {
	if key > p.from.After && key != p.last.After && !p.full() {
		p.folders = append(p.folders, key)
		p.endsAt(f, key)
	}
}

func (p *page) addObject(ctx context.Context, f folder, name string) error {
	// A size may be costly, so a key that is sure to be wanted ends a full page without one.
	stem := f.key + beforeDot(name)
	isWanted := len(stem) >= len(p.prefix) && stem > p.from.After && (p.delimiter == "" || p.delimiter == "/")
	if isWanted && p.full() {
		return nil
	}
	o, spelledOut, err := p.objectIn(ctx, f, name)
	if err != nil {
		return err
	}
	key := f.key + name
	carriesVersion := spelledOut || o.portable && f.moves() && key != p.prefix
	if carriesVersion && !spelledOut {
		key = f.key + o.tagged(name)
	}
	rest, ok := strings.CutPrefix(key, p.prefix)
	if i := strings.Index(rest, p.delimiter); ok && p.delimiter != "" && i >= 0 {
		p.addFolder(f, p.prefix+rest[:i+len(p.delimiter)])
		return nil
	}
	if !ok || key <= p.from.After || p.full() {
		return nil
	}
	if !carriesVersion && o.mayChangeAt(key) {
		if _, err := p.server.readers.read(key, opening, shown{o.version, o.real}, p.server.now()); err != nil {
			return err
		}
	}
	p.objects = append(p.objects, listedObject{key, isoTime(o.modified), rawText{o.etag()}, o.size, "STANDARD"})
	p.endsAt(f, key)
	return nil
}

// objectIn also finds a name that carries a version, which a prefix may spell out.
func (p *page) objectIn(ctx context.Context, f folder, name string) (_ *object, carriesVersion bool, err error) {
	if f.key+name == p.prefix && taggedName.MatchString(name) {
		return p.server.find(ctx, p.prefix)
	}
	o, err := p.server.objectIn(ctx, f, name)
	return o, false, err
}

// namesIn returns the entries to walk. If none begins with partial, that may be a name which the folder does not list.
func (p *page) namesIn(ctx context.Context, f folder, partial string) (sorted, error) {
	if taggedName.MatchString(partial) {
		return sorted{Listing: vfs.Entries{{Name: partial}}}, nil
	}
	names, listErr := p.server.sortedNames(ctx, f, p.choose(partial))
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
	node, _, err := vfs.Walk(ctx, p.server.top, path.Join(f.real, partial))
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
	if main := p.server.options.MainLink; p.delimiter != "/" && strings.HasPrefix(main, partial) {
		return main
	}
	return ""
}
