package copying

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/vfs"
)

// workers is more than the cores, since some of them wait for storage.
var workers = max(2*parallel.Cores, 8)

// An item is a file to copy. Its contents are found again when their turn comes, so a million take little memory.
type item struct {
	dir  vfs.Dir
	path string // below the destination, with slashes
}

func (it item) export(ctx context.Context) (*vfs.Export, error) {
	name := path.Base(it.path)
	if exporter, ok := it.dir.(vfs.Exporter); ok {
		if file, err := exporter.Export(ctx, name); file != nil || err != nil {
			return file, err
		}
	}
	node, err := it.dir.Lookup(ctx, name)
	return &vfs.Export{Write: func(ctx context.Context, w io.Writer) error { return vfs.Write(ctx, w, node) }}, err
}

// stage orders a backup's files: what names others comes after them, so that half a backup does not open as a table.
func (it item) stage() int {
	switch {
	case strings.HasSuffix(it.path, ".metadata.json"):
		return 1
	case path.Base(it.path) == "version-hint.text":
		return 2
	}
	return 0
}

const stages = 3

// list appends the files below a directory.
func list(ctx context.Context, items []item, dir vfs.Dir, below string) ([]item, error) {
	listing, err := dir.List(ctx)
	if err != nil {
		return nil, err
	}
	for i := range listing.Len() {
		entry, err := listing.Entry(ctx, i)
		if err != nil {
			return nil, err
		}
		name := path.Join(below, entry.Name)
		switch entry.Kind {
		case vfs.KindLink:
			return nil, fault.Invalid("%q is a link, which a copy cannot hold; name a view, such as current or tags/audited", name)
		case vfs.KindFile:
			items = append(items, item{dir: dir, path: name})
		case vfs.KindDir:
			child, err := dir.Lookup(ctx, entry.Name)
			if err == nil {
				items, err = list(ctx, items, child.(vfs.Dir), name)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}

// A dirCopy is a Copy of a directory. The os.Root keeps every name, and every link that it meets, inside the destination.
type dirCopy struct {
	*Copy
	root   *os.Root
	ledger *ledger

	paths  []string // of all that the source has, whether copied or unchanged
	copied int
}

func (c *Copy) copyDir(ctx context.Context, dir vfs.Dir) (Result, error) {
	d := &dirCopy{Copy: c}
	fill := d.copyItems
	if c.options.Split > 0 {
		if _, _, err := partsOf(ctx, dir); err != nil {
			return Result{}, err
		}
		fill = d.splitItems
	}
	// Everything is listed first, so a source that cannot be copied leaves the destination as it was.
	items, err := list(ctx, nil, dir, ".")
	if err != nil {
		return Result{}, err
	}
	d.root, err = openRoot(c.destination)
	if err != nil {
		return Result{}, err
	}
	defer d.root.Close()
	d.ledger, err = openLedger(d.root)
	if err != nil {
		return Result{}, err
	}
	defer d.ledger.close()
	if err := cmp.Or(fill(ctx, items), ctx.Err()); err != nil {
		return Result{}, err
	}
	result := Result{Copied: d.copied, Unchanged: len(d.paths) - d.copied}
	if err := d.settleOutdated(&result); err != nil {
		return result, err
	}
	return result, c.writeChecksums(ctx, c.destination, d.paths)
}

func (d *dirCopy) copyItems(ctx context.Context, items []item) error {
	isChanged, err := parallel.Map(ctx, len(items), workers, func(ctx context.Context, i int) (bool, error) {
		file, err := items[i].export(ctx)
		if err != nil || d.ledger.has(items[i].path, file.Version) {
			return false, err
		}
		d.Progress.Files.Add(1)
		d.Progress.Work.Add(file.Weight)
		return true, nil
	})
	if err != nil {
		return err
	}
	var byStage [stages][]item
	for i, it := range items {
		d.paths = append(d.paths, it.path)
		if isChanged[i] {
			byStage[it.stage()] = append(byStage[it.stage()], it)
			d.copied++
		}
	}
	for _, changed := range byStage {
		err := parallel.Each(ctx, len(changed), workers, func(ctx context.Context, i int) error {
			if err := d.copyItem(ctx, changed[i]); err != nil {
				return fmt.Errorf("copying %s: %w", changed[i].path, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *dirCopy) copyItem(ctx context.Context, it item) error {
	file, err := it.export(ctx)
	if err != nil {
		return err
	}
	p, err := d.createPartial(d.root, stateDir, &share{&d.Progress, file.Weight})
	if err != nil {
		return err
	}
	defer p.discard()
	if err := p.fill(ctx, file); err != nil {
		return err
	}
	return d.ledger.publish(p, it.path, file.Version)
}

// settleOutdated counts or removes what earlier copies wrote and the source no longer has.
func (d *dirCopy) settleOutdated(result *Result) error {
	outdated, doubtful := d.ledger.others(d.paths)
	result.Doubtful = slices.Sorted(slices.Values(doubtful))
	if !d.options.Delete {
		result.Outdated = len(outdated)
		return nil
	}
	for _, name := range outdated {
		if err := d.ledger.remove(name); err != nil {
			return err
		}
		result.Deleted++
	}
	return nil
}
