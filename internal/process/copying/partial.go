package copying

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/cespare/xxhash/v2"

	"icebergfs/internal/base/filelock"
	"icebergfs/internal/vfs"
)

const partialPrefix = ".icebergfs-partial-"

// A partial is a file under a temporary name. It gets its own only once it is whole.
type partial struct {
	root    *os.Root
	name    string // empty once it has been renamed or removed
	durable bool
	share   *share

	file     *os.File
	buffered *bufio.Writer
	size     int64
	digest   *xxhash.Digest
}

func (c *Copy) createPartial(root *os.Root, dir string, s *share) (*partial, error) {
	name := path.Join(dir, partialPrefix+rand.Text())
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	// Checksums say that all is there, so a power cut must not lose what they vouch for.
	durable := c.options.Checksums != ""
	return &partial{root: root, name: name, durable: durable, share: s, file: file, buffered: bufio.NewWriterSize(file, 256<<10), digest: xxhash.New()}, nil
}

func (p *partial) Write(data []byte) (int, error) {
	n, err := p.buffered.Write(data)
	_, _ = p.digest.Write(data[:n]) // it never fails
	p.size += int64(n)
	p.share.advance(int64(n))
	return n, err
}

// fill writes the whole of a file, and closes it.
func (p *partial) fill(ctx context.Context, file *vfs.Export) error {
	if err := file.Write(ctx, p); err != nil {
		return err
	}
	p.share.finish()
	return p.close(file.ModTime)
}

// close leaves the file's time alone if it is given none.
func (p *partial) close(modified time.Time) error {
	err := p.buffered.Flush()
	if err == nil && p.durable {
		err = p.file.Sync()
	}
	p.buffered = nil // a split keeps thousands of closed partials
	p.share.FilesDone.Add(1)
	return cmp.Or(err, p.file.Close(), p.root.Chtimes(p.name, time.Time{}, modified))
}

func (p *partial) rename(name string) error {
	if err := p.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if err := p.root.Rename(p.name, name); err != nil {
		return err
	}
	p.name = ""
	return nil
}

// discard removes the file, unless it has been renamed.
func (p *partial) discard() {
	if p.name != "" {
		p.file.Close()
		_ = p.root.Remove(p.name) // or else the next copy does
		p.name = ""
	}
}

// A share is the part of a copy's work that one writer has yet to report.
type share struct {
	*Progress
	left int64
}

func (s *share) advance(written int64) {
	// Text is several times its stored size, so no more than half of what is left is reported at once.
	work := min(written, s.left/2)
	s.left -= work
	s.WorkDone.Add(work)
	s.Written.Add(written)
}

func (s *share) finish() {
	s.WorkDone.Add(s.left)
	s.left = 0
}

// writeAlone writes one file in a directory that other copies may be using too. Each holds a
// lock on its partial, so one that is not locked was left by a copy that was killed.
func (c *Copy) writeAlone(ctx context.Context, destination string, file *vfs.Export, progress *Progress) error {
	root, err := openRoot(filepath.Dir(destination))
	if err != nil {
		return err
	}
	defer root.Close()
	removeAbandoned(root, ".")
	p, lock, err := c.createLocked(root, &share{progress, file.Weight})
	if err == nil {
		defer lock.Close()
		defer p.discard()
		err = p.fill(ctx, file)
	}
	if err == nil {
		err = p.rename(filepath.Base(destination))
	}
	if err != nil {
		return fmt.Errorf("copying %s: %w", destination, err)
	}
	return nil
}

// createLocked begins again if another copy took the new file for an abandoned one before it was locked.
func (c *Copy) createLocked(root *os.Root, s *share) (*partial, *os.File, error) {
	for {
		p, err := c.createPartial(root, ".", s)
		if err != nil {
			return nil, nil, err
		}
		lock, err := openLocked(root, p.name, 0)
		if err == nil {
			_, err = root.Lstat(p.name)
			if err == nil {
				return p, lock, nil
			}
			lock.Close()
		}
		p.discard()
		if !errors.Is(err, filelock.ErrHeld) && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
}

// openLocked does without the lock on a file system that has none.
func openLocked(root *os.Root, name string, flags int) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_WRONLY|flags, 0o666)
	if err == nil && errors.Is(filelock.Try(file), filelock.ErrHeld) {
		file.Close()
		return nil, filelock.ErrHeld
	}
	return file, err
}

// removeAbandoned passes over what it may not remove, which is another user's.
func removeAbandoned(root *os.Root, dir string) {
	names, _ := fs.Glob(root.FS(), path.Join(dir, partialPrefix+"*")) // the pattern is valid
	for _, name := range names {
		if lock, err := openLocked(root, name, 0); err == nil {
			_ = root.Remove(name)
			lock.Close()
		}
	}
}
