package s3server

import (
	"encoding/base64"
	"strings"
)

// A position is where a page ended. Real is what Dir, a folder above After, led to on that page,
// and Identity is a digest of that folder's.
type position struct {
	After     string
	Dir, Real string
	Identity  string
}

// pinMark parts a key from the rest of its position in a marker. It sorts before all that a key
// can go on with, so the marker stands just after that key for a client that compares them.
const pinMark = "\t"

func (p position) token() string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.Dir + "\x00" + p.Real + "\x00" + p.Identity + "\x00" + p.After))
}

// marker is a position for the first version of ListObjects, in which it begins with the last key.
func (p position) marker() string {
	if p.Dir == "" && p.Identity == "" {
		return p.After
	}
	return p.After + pinMark + position{Dir: p.Dir, Real: p.Real, Identity: p.Identity}.token()
}

func parseToken(token string) (position, error) {
	text, err := base64.RawURLEncoding.DecodeString(token)
	fields := strings.SplitN(string(text), "\x00", 4)
	if err != nil || len(fields) != 4 || checkPath(fields[0]) != nil || checkPath(fields[1]) != nil || !isPrefix(fields[0]) || !isPrefix(fields[1]) {
		return position{}, invalidArgument.because("the continuation token is not one that this server gave")
	}
	return position{Dir: fields[0], Real: fields[1], Identity: fields[2], After: fields[3]}, nil
}

func isPrefix(path string) bool { return path == "" || strings.HasSuffix(path, "/") }

func parseMarker(marker string) position {
	key, token, _ := strings.Cut(marker, pinMark)
	p, err := parseToken(token)
	if err != nil {
		return position{After: marker}
	}
	p.After = key
	return p
}
