package directory

import (
	"errors"
	"io/fs"
	"strings"
)

// URIs are literal keys, so these helpers neither clean nor decode them.

func join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// split cuts off the last element. At a root or a bucket, name is empty.
func split(uri string) (dir, name string) {
	start := 0
	if i := strings.Index(uri, "://"); i >= 0 && !strings.Contains(uri[:i], "/") {
		start = i + len("://")
	}
	slash := strings.LastIndexByte(uri[start:], '/')
	if slash < 0 {
		return uri, ""
	}
	return uri[:start+max(slash, 1)], uri[start+slash+1:]
}

func trimSlashes(uri string) string {
	if trimmed := strings.TrimRight(uri, "/"); trimmed != "" && !strings.HasSuffix(trimmed, ":") {
		return trimmed
	}
	return uri
}

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
