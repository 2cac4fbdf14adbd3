package copying

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/cespare/xxhash/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/filelock"
)

// The ledger
//
// A destination records what copies wrote to it, so that the next copies only what changed,
// and --delete removes nothing else. Each record is the name of an empty file: Polars reads
// every file under a directory, hidden or not, unless it is empty. A record is made before its
// file is given its name, so no crash leaves a file that the ledger does not know.
//
// Version 1 was one file of JSON lines, with no digests. Opening a ledger converts it.
const (
	stateDir   = ".icebergfs-cp"
	lockName   = stateDir + "/lock"
	recordsDir = stateDir + "/written-v2"
	version1   = stateDir + "/written-v1"
)

// A record says that a copy wrote a file. The path and the version are hashes, so that it fits a name.
type record struct {
	path, version  string
	size, modified int64
	digest         uint64 // XXH64 of the contents; 0 if it is not known
}

const recordFormat = "%32s_%32s_%d_%d_%x"

func (r record) name() string {
	return recordsDir + "/" + fmt.Sprintf(recordFormat, r.path, r.version, r.size, r.modified, r.digest)
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// A ledger is the records of one destination, which it keeps other copies out of. It is safe for concurrent use.
type ledger struct {
	root *os.Root
	lock *os.File

	mu     sync.Mutex
	byPath map[string][]record // a crash can leave a path two
}

func openLedger(root *os.Root) (*ledger, error) {
	if err := root.MkdirAll(recordsDir, 0o777); err != nil {
		return nil, err
	}
	lock, err := openLocked(root, lockName, os.O_CREATE)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fault.Transient("another icebergfs cp is writing to %s", root.Name())
	} else if err != nil {
		return nil, err
	}
	removeAbandoned(root, stateDir)
	removeAbandoned(root, ".")
	l := &ledger{root: root, lock: lock, byPath: map[string][]record{}}
	if err := l.read(); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *ledger) close() { l.lock.Close() }

func (l *ledger) read() error {
	if err := l.convertVersion1(); err != nil {
		return fmt.Errorf("converting %s: %w", version1, err)
	}
	dir, err := l.root.Open(recordsDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		var r record
		if _, err := fmt.Sscanf(name, recordFormat, &r.path, &r.version, &r.size, &r.modified, &r.digest); err == nil {
			l.byPath[r.path] = append(l.byPath[r.path], r)
		}
	}
	return err
}

func (l *ledger) convertVersion1() error {
	file, err := l.root.Open(version1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var old struct {
			Path, Version string
			Size          int64
			Modified      int64 `json:"modified_ns"`
		}
		if json.Unmarshal(lines.Bytes(), &old) != nil { // a crash cut the line short, before its file had a name
			continue
		}
		r := record{path: hashOf(old.Path), version: hashOf(old.Version), size: old.Size, modified: old.Modified}
		if err := l.root.WriteFile(r.name(), nil, 0o666); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return l.root.Remove(version1)
}

// find returns the record of the file that is at a path now, if that is what a copy wrote.
func (l *ledger) find(name string) (_ record, ok bool) {
	info, err := l.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return record{}, false
	}
	l.mu.Lock()
	records := l.byPath[hashOf(name)]
	l.mu.Unlock()
	modified := info.ModTime().UnixNano()
	for _, r := range records {
		switch digest := xxhash.New(); {
		case r.size != info.Size():
		case r.modified == modified:
			return r, true
		case r.digest != 0 && hashFile(l.root, name, digest) == nil && digest.Sum64() == r.digest:
			// It was touched, or the whole destination was copied. With its new time it need not be read again.
			r.modified = modified
			if l.root.WriteFile(r.name(), nil, 0o666) == nil {
				l.keepOnly(r.path, r)
			}
			return r, true
		}
	}
	return record{}, false
}

func hashFile(root *os.Root, name string, digest hash.Hash) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(digest, file)
	return err
}

// has reports whether that version of a file is at a path. The empty version never is.
func (l *ledger) has(name, version string) bool {
	if version == "" {
		return false
	}
	r, found := l.find(name)
	return found && r.version == hashOf(version)
}

// publish records a closed partial, and gives it its name.
func (l *ledger) publish(p *partial, name, version string) error {
	info, err := l.root.Stat(p.name)
	if err != nil {
		return err
	}
	r := record{hashOf(name), hashOf(version), info.Size(), info.ModTime().UnixNano(), p.digest.Sum64()}
	if err := l.root.WriteFile(r.name(), nil, 0o666); err != nil {
		return err
	}
	if err := p.rename(name); err != nil {
		return err
	}
	l.keepOnly(r.path, r)
	return nil
}

// keepOnly replaces the records of a path's hash with none, or with one that is on disk already.
func (l *ledger) keepOnly(pathHash string, kept ...record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.byPath[pathHash] {
		if len(kept) == 0 || r != kept[0] {
			_ = l.root.Remove(r.name()) // one that stays matches no file
		}
	}
	l.byPath[pathHash] = kept
}

// others finds the recorded files that are not at those paths: the ones that are as a copy wrote them, and the rest.
func (l *ledger) others(paths []string) (intact, doubtful []string) {
	sought := make(map[string]bool, len(l.byPath))
	for pathHash := range l.byPath {
		sought[pathHash] = true
	}
	for _, name := range paths {
		delete(sought, hashOf(name))
	}
	sawAll := true
	_ = fs.WalkDir(l.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch pathHash := hashOf(name); {
		case len(sought) == 0:
			return fs.SkipAll
		case name == stateDir:
			return fs.SkipDir
		case err != nil: // such as lost+found
			sawAll = false
		case sought[pathHash] && !entry.IsDir():
			delete(sought, pathHash)
			if _, found := l.find(name); found {
				intact = append(intact, name)
			} else {
				doubtful = append(doubtful, name)
			}
		}
		return nil
	})
	for pathHash := range sought {
		if sawAll {
			l.keepOnly(pathHash)
		}
	}
	return intact, doubtful
}

// remove deletes a file, its record, and the folders that it leaves empty.
func (l *ledger) remove(name string) error {
	if err := l.root.Remove(name); err != nil {
		return err
	}
	l.keepOnly(hashOf(name))
	for dir := path.Dir(name); dir != "." && l.root.Remove(dir) == nil; dir = path.Dir(dir) {
		continue
	}
	return nil
}
