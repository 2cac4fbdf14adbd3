package fusefs

import (
	"context"

	"icebergfs/internal/vfs"
)

// Streams, and programs that go by a file's size.
//
// A stream's length is not known until it has been produced, so stat gives 0.
// Most programs read until the end whatever stat says, and some fail when they
// cannot seek. But others believe the 0: tar and rsync do not even open the
// file, and report success. Only the answer to stat can put that right.
//
// No one answer suits every program. The true size takes a pass over all the
// rows, which `head` and `ls -l` must not wait for. A made-up one has tar pad
// its archive with that many zeros, and Python allocate that much to read. Nor
// does a request show what its sender means to do: the stat of `ls -l` is the
// stat of rsync. What is left is the name of the program. docs/reference/tools.md lists
// what that cannot catch.

// A need is what a program must have in order to read a stream rightly. Most have none.
type need int

const (
	// needsTrueFile is given a file with a size in the stream's place.
	needsTrueFile need = iota + 1

	// needsSizeHint reads to the end, and is told hintedSize meanwhile.
	needsSizeHint

	// needsSeek is allowed to seek, though it can read only in order.
	needsSeek
)

// programs is keyed by the name that ps shows, of at most 15 bytes.
var programs = map[string]need{
	// These copy or compare as many bytes as stat gave.
	"tar": needsTrueFile, "gtar": needsTrueFile, "bsdtar": needsTrueFile, "cpio": needsTrueFile,
	"rsync": needsTrueFile, "scp": needsTrueFile, "curl": needsTrueFile, "cmp": needsTrueFile, "git": needsTrueFile,

	// The far end of scp and sftp seeks before every read.
	"sftp-server": needsTrueFile,

	// These map that many bytes, or read them into one buffer. In R it is data.table's fread, and rsession is RStudio's R.
	"rg": needsTrueFile, "R": needsTrueFile, "rsession": needsTrueFile, "duckdb": needsTrueFile,

	// GNU sort sizes its buffer by its input, and with 0 writes a temporary file for every line.
	"sort": needsSizeHint,

	// GNU head seeks back as it ends, and complains if it cannot.
	"head": needsSeek,
}

// hintedSize has sort reserve a buffer of some hundred megabytes, of which it
// touches what it fills. For a pipe it assumes 128 KiB, and merges more files.
const hintedSize = 4 << 20

func (c caller) need() need { return programs[c.program()] }

// A trueFile stands in a stream's place for one caller.
type trueFile struct{ vfs.File }

// Attr has an identity of its own, so that the file and the stream never share an inode.
func (f trueFile) Attr(ctx context.Context) (vfs.Attr, error) {
	attr, err := f.File.Attr(ctx)
	attr.Identity += " as a file"
	return attr, err
}

// shownTo returns the node that a caller finds under a name.
func shownTo(ctx context.Context, who caller, node vfs.Node) (vfs.Node, error) {
	stream, ok := node.(vfs.Stream)
	if !ok || who.need() != needsTrueFile {
		return node, nil
	}
	file, err := stream.AsFile(ctx)
	return trueFile{file}, err
}

// dependsOnCaller reports whether another caller might be shown something else in node's place.
func dependsOnCaller(node vfs.Node) bool {
	switch node.(type) {
	case vfs.Stream, trueFile:
		return true
	}
	return false
}
