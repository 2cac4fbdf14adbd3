package keys

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"icebergfs/internal/base/pasted"
)

const anyLevels = "**"

// Tables is a set of tables, by patterns for their paths. The zero value holds none.
type Tables []pattern

// A pattern has an element for each level: anyLevels, or else one for path.Match in which only * is special.
type pattern []string

// Everything holds every table.
var Everything = Tables{{anyLevels}}

var literally = strings.NewReplacer(`\`, `\\`, `?`, `\?`, `[`, `\[`)

func parsePattern(text string) (pattern, error) {
	if odd := pasted.Find(text); odd != "" {
		return nil, fmt.Errorf("holds %s; type it again in plain characters, or write * in its place", odd)
	}
	levels := strings.Split(literally.Replace(strings.Trim(text, "/")), "/")
	for _, level := range levels {
		if level == "" || level == "." || level == ".." || level != anyLevels && strings.Contains(level, anyLevels) {
			return nil, errors.New(`is not a path such as shop/orders, "ledger/*" or "**"`)
		}
	}
	return levels, nil
}

// AreAll reports whether no table could be left out.
func (t Tables) AreAll() bool {
	return slices.ContainsFunc(t, func(p pattern) bool { return slices.Equal(p, pattern{anyLevels}) })
}

// Show reports whether a table is in the set, or whether a namespace could hold one that is. The top's path is ".".
func (t Tables) Show(at string, isTable bool) bool {
	if at == "." {
		return !isTable || t.AreAll()
	}
	names := strings.Split(at, "/")
	return slices.ContainsFunc(t, func(p pattern) bool { return p.shows(names, isTable) })
}

func (p pattern) shows(names []string, isTable bool) bool {
	switch {
	case len(p) == 0:
		return len(names) == 0 && isTable
	case len(p) == 1 && p[0] == anyLevels: // shop/** is what lies in shop, and not a table of that name
		return !isTable || len(names) > 0
	case p[0] == anyLevels:
		return !isTable || p[1:].shows(names, true) || len(names) > 0 && p.shows(names[1:], true)
	case len(names) == 0:
		return !isTable
	}
	matches, _ := path.Match(p[0], names[0]) // no pattern is malformed
	return matches && p[1:].shows(names[1:], isTable)
}
