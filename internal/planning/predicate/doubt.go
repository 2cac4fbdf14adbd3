package predicate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/schema"
)

// Any text is a string, so beside a string column many a slip is a valid filter that matches
// nothing. What such a filter means cannot change. A doubt says how it was read and what was
// probably meant. It gives that reading in straight quotes, a spelling that raises no doubt.

// Doubt returns a line for the user if the text after "where=" is valid but looks like a slip, and else "".
func Doubt(text string, scope Scope) string {
	p := newParser(text, scope, time.Now())
	e, err := p.predicate()
	if err != nil {
		return ""
	}
	return doubtOver("where="+text, e, p.doubt)
}

// DoubtDotted is Doubt for the text after "where.".
func DoubtDotted(text string, scope Scope) string {
	d, err := parseDotted(text, scope, time.Now())
	if err != nil || d.term.column.Type.Kind != schema.String {
		return ""
	}
	if meant := d.meant(scope); meant != "" {
		return doubtOver("where."+text, d.expr, "You may have meant "+meant)
	}
	return doubtOver("where."+text, d.expr, scope.doubtOverValue(d.term, escape.Decode(d.value)))
}

func doubtOver(typed string, read *Expr, doubt string) string {
	if doubt == "" {
		return ""
	}
	return escape.Line(fmt.Sprintf("%s is read as where=%s. %s", typed, read, doubt))
}

// doubtOverValue is for a string that is not in single quotes, in either spelling.
func (s Scope) doubtOverValue(t term, value string) string {
	if slices.Contains([]string{"null", "None", "NULL", "Null"}, value) {
		return fmt.Sprintf("That is the text %s; for no value, write where.%s.null or where.%[2]s.notnull", value, t.column)
	}
	path, err := findPath(s.Fields, strings.Split(value, "."))
	if other := columnAt(path); err == nil && other.ID != t.column.ID && other.Type.Kind == schema.String {
		return fmt.Sprintf("That is the text %s, and not the column: a filter cannot compare two columns, so do that in the program that reads the rows", value)
	}
	return ""
}

// noteDoubt keeps the first doubt over a word of the SQL spelling, where "x" looks like a column as much as x does.
func (p *parser) noteDoubt(t term, w word, isPattern bool) {
	isExact := w.quoting != bare && p.text[w.start] != '"'
	switch {
	case p.doubt != "" || t.column.Type.Kind != schema.String:
	case isPattern && isGlob(w.text):
		p.doubt = "You may have meant LIKE " + quote(strings.ReplaceAll(w.text, "*", "%"), "'")
	case !isExact:
		p.doubt = p.scope.doubtOverValue(t, w.text)
	}
}

// isGlob is false of a pattern that has a wildcard of its own, or that writes \* for the star itself.
func isGlob(pattern string) bool {
	return strings.Contains(pattern, "*") && !strings.ContainsAny(pattern, `%\`)
}

var (
	joiner     = regexp.MustCompile(`(?i)(?:[. ](and|or)[. ]|[.,&; ] ?)(?:where\.)?`)
	dottedForm = regexp.MustCompile(`(?i)^[^.]+(\.[^.]+)*\.(eq|ne|lt|le|gt|ge|in|like|null|notnull)(\.|$)`)
	plainList  = regexp.MustCompile(`^[^ ,]+(,[^ ,]+)+$`)
	wildcarded = regexp.MustCompile(`^[*%]\pL|\pL-?[*%]$|\d\*$`)
)

// meant returns the path that was probably meant, or "".
func (d dotted) meant(scope Scope) string {
	if joined := d.meantAsTwo(scope); joined != "" {
		return joined
	}
	word, value := d.word, tidy(d.value)
	switch {
	case word == "in":
		value = tidyList(d.value)
	case word == "like" && isGlob(value), word == "eq" && wildcarded.MatchString(value):
		word, value = "like", strings.ReplaceAll(value, "*", "%")
	case word == "eq" && plainList.MatchString(value):
		word, value = "in", tidyList(value)
	case d.value == "" && (word == "eq" || word == "ne"):
		return fmt.Sprintf("where.%s.null, or a variable of the shell was not set", d.column)
	}
	if word == d.word && value == d.value {
		return d.meantWithNull()
	}
	return fmt.Sprintf("where.%s.%s.%s", d.column, word, value)
}

// meantAsTwo looks in the value for a second test, as in a.eq.x.and.b.eq.y.
func (d dotted) meantAsTwo(scope Scope) string {
	const mostTried = 16
	for _, at := range joiner.FindAllStringSubmatchIndex(d.value, mostTried) {
		first, second := d.column+"."+d.word+"."+d.value[:at[0]], d.value[at[1]:]
		conjunction := ""
		if at[2] >= 0 {
			conjunction = strings.ToLower(d.value[at[2]:at[3]])
		}
		left, leftErr := ParseDotted(first, scope)
		right, err := ParseDotted(second, scope)
		if conjunction == "or" && cmp.Or(leftErr, err) == nil {
			return "where=" + Or(left, right).String()
		} else if err == nil || conjunction == "and" && dottedForm.MatchString(second) {
			return "where." + first + "/where." + second
		}
		if right, err := Parse(second, scope); conjunction != "" && cmp.Or(leftErr, err) == nil && right.Column != nil {
			return "where=" + all(conjunction == "or", left, right).String()
		}
	}
	return ""
}

// meantWithNull is for a list that has null among its members.
func (d dotted) meantWithNull() string {
	members := strings.Split(d.value, ",")
	others := slices.DeleteFunc(slices.Clone(members), func(member string) bool { return strings.EqualFold(member, "null") })
	if len(others) == 0 || len(others) == len(members) || d.word != "in" {
		return ""
	}
	in, err := d.term.dottedTest("in", []string{strings.Join(others, ",")})
	if err != nil {
		return ""
	}
	return "where=" + Or(in, d.term.test(OpIsNull, false)).String()
}

// tidy takes off the spaces and quotes that SQL would have around a value.
func tidy(value string) string {
	return unwrap(strings.TrimFunc(value, pasted.IsBlank), "''", `""`, "``", "‘’", "“”")
}

func tidyList(list string) string {
	members := strings.Split(unwrap(strings.TrimFunc(list, pasted.IsBlank), "()", "[]", "{}"), ",")
	for i := range members {
		members[i] = tidy(members[i])
	}
	return strings.Join(members, ",")
}

func unwrap(text string, pairs ...string) string {
	for _, pair := range pairs {
		marks := []rune(pair)
		inside, opens := strings.CutPrefix(text, string(marks[0]))
		if inside, closes := strings.CutSuffix(inside, string(marks[1])); opens && closes {
			return inside
		}
	}
	return text
}
