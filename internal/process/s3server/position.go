package s3server

import (
	"encoding/base64"
	"strings"
)

// A position is where a page ended. Real is what Dir, a folder above After, led to on that page,
// Identity is a digest of that folder's, and Names is that of its listing, if it has one.
type position struct {
	After           string
	Dir, Real       string
	Identity, Names string
}

// pinMark parts a key from the rest of its position in a marker. It sorts before all that a key
// can go on with, so the marker stands just after that key for a client that compares them.
const pinMark = "\t"

func (p position) token() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strings.Join([]string{p.Dir, p.Real, p.Identity, p.Names, p.After}, "\x00")))
}

// marker is a position for the first version of ListObjects, in which it begins with the last key.
func (p position) marker() string {
	if p.Dir == "" && p.Identity == "" && p.Names == "" {
		return p.After
	}
	key := p.After
	p.After = ""
	return key + pinMark + p.token()
}

func parseToken(token string) (position, error) {
	text, err := base64.RawURLEncoding.DecodeString(token)
	fields := strings.SplitN(string(text), "\x00", 5)
	if err != nil || len(fields) != 5 || checkPath(fields[0]) != nil || checkPath(fields[1]) != nil || !isPrefix(fields[0]) || !isPrefix(fields[1]) {
		return position{}, invalidArgument.because("the continuation token is not one that this server gave")
	}
	return position{Dir: fields[0], Real: fields[1], Identity: fields[2], Names: fields[3], After: fields[4]}, nil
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
