package grammar

import (
	"cmp"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/metadata"
)

// A Name is one row of the table of names.
type Name struct {
	// Spellings are as help shows them, with spaces between. A directory ends in a slash, and <x> is for the user to fill in.
	Spellings  string
	AlsoEquals bool // "=" may stand for the dot before an argument
	In         Places
	Listed     bool

	Honours, Ignores Modes
	Refusal          func(Query) error // says why under any other mode; may be nil
	ForChanges       string            // what to read in its place, if changes do not have it

	Topic   Topic // under which README.txt shows it, if any
	Basic   bool  // --help shows it too
	Help    string
	Example string // from the table's directory

	narrow func(Query, Match, *metadata.Table) (Query, error) // for a directory that is a narrower query
}

// Places are a set of kinds of directory.
type Places uint16

// The places where names live.
const (
	InTable Places = 1 << iota
	InView         // and in the table's directory, as a link into current
	InRaw
	InRetained
	InChanges
	InRanges // diff/, appended/ and changes/
	InDiff   // a range of diff/
	InAbout
	InStatus
	InNamespace // and at the top of a catalog or a warehouse
)

// Place returns the kinds of directory that the query's is.
func (q Query) Place() Places {
	switch {
	case q.Source.Kind == Changes:
		return InChanges
	case q.Source.Kind == Retained:
		return InView | InRaw | InRetained
	case q.Form.Raw:
		return InView | InRaw
	}
	return InView
}

// Words returns the spellings as they are looked up: "raw", "rows.csv", and "limit." for one that takes an argument.
func (n *Name) Words() (words []string) {
	for spelling := range strings.FieldsSeq(n.Spellings) {
		words = append(words, spelling[:strings.IndexAny(spelling+"/", "/<")])
	}
	return words
}

// IsNarrower reports whether the name is one for Query.Narrow.
func (n *Name) IsNarrower() bool { return n.narrow != nil }

func takesArgument(word string) bool {
	return strings.HasSuffix(word, ".") || strings.HasSuffix(word, "=")
}

// A Match is a name as someone typed it.
type Match struct {
	*Name
	Typed    string
	Word     string // one of the row's Words
	Argument string
}

var byWord = map[string][]Match{}

func init() {
	for _, n := range Names {
		for _, word := range n.Words() {
			byWord[word] = append(byWord[word], Match{Name: n, Word: word})
			if stem, isDotted := strings.CutSuffix(word, "."); isDotted && n.AlsoEquals {
				byWord[stem+"="] = byWord[word]
			}
		}
	}
}

// Find returns the row of a name in any of those places. Its Name is nil if there is none.
func Find(typed string, in Places) Match {
	for _, word := range []string{typed, typed[:strings.IndexAny(typed, ".=")+1]} {
		for _, m := range byWord[word] {
			if m.In&in != 0 {
				m.Typed, m.Argument = typed, typed[len(word):]
				return m
			}
		}
	}
	return Match{}
}

// IsViewName reports whether every view resolves that name without listing it.
func IsViewName(typed string) bool { return Find(typed, InView).Name != nil }

// Resolve finds a name in the query's directory, and returns the query as that name sees it.
// The Match has no Name for one that is not in the table, such as a data file's.
func (q Query) Resolve(typed string) (Match, Query, error) {
	m := Find(typed, q.Place())
	if m.Name == nil {
		if ofFiles := Find(typed, InView); ofFiles.Name != nil {
			instead := cmp.Or(ofFiles.ForChanges, "read rows.csv or export.parquet, or see diff/ for the files")
			return m, q, fault.Invalid("changes are rows and not files, so they have no %s; %s", typed, instead)
		}
		return m, q, nil
	}
	switch {
	case q.Modes()&^(m.Honours|m.Ignores) == 0:
		return m, q.without(m.Ignores), nil
	case m.Refusal != nil:
		return m, q, m.Refusal(q)
	}
	return m, q, fault.Invalid("%s does not work under %s", typed, q)
}

// Listed returns the names that a place lists, in order.
func Listed(in Places) (words []string) {
	for _, n := range Names {
		if n.Listed && n.In&in != 0 {
			words = append(words, n.Words()...)
		}
	}
	return words
}
