package text

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// A byteSet tells at one look whether a byte needs care.
type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for _, b := range []byte(members) {
		set[b] = true
	}
	return set
}

// span returns the length of the start of s that has no member of the set.
func (set *byteSet) span(s []byte) int {
	for i, b := range s {
		if set[b] {
			return i
		}
	}
	return len(s)
}

var (
	csvSpecial   = setOf(",\"\r\n#;|\t") // a reader that guesses the dialect may take the last four for a comment or a separator
	csvOddStart  = setOf("' \\\xef")
	tsvSpecial   = setOf("\t\\\r\n")
	formulaStart = setOf("=+-@\t\r\n")
	jsonSpecial  = func() byteSet {
		set := setOf(`"\`)
		for b := range set {
			set[b] = set[b] || b < ' ' || b >= utf8.RuneSelf
		}
		return set
	}()

	shortEscapes = [256]byte{'\t': 't', '\n': 'n', '\r': 'r', '\\': '\\', '"': '"'}
)

func appendCSV(dst, s []byte) []byte {
	if len(s) > 0 && csvSpecial.span(s) == len(s) && (!csvOddStart[s[0]] || !startsOddly(s)) {
		return append(dst, s...)
	}
	return finishQuoted(append(dst, '"'), s)
}

// startsOddly reports whether a reader may take s for a quoted cell, a blank line, the
// start of the file or, as PostgreSQL does, the end of the data. Each begins with a csvOddStart.
func startsOddly(s []byte) bool {
	text := bytes.TrimLeft(s, " ")
	return len(text) == 0 || text[0] == '\'' || bytes.HasPrefix(s, []byte("\ufeff")) || string(s) == `\.`
}

// appendInertCSV always quotes, since some spreadsheets also split at ";" or a tab.
func appendInertCSV(dst, s []byte) []byte {
	return finishQuoted(appendGuard(append(dst, '"'), s), s)
}

func finishQuoted(dst, s []byte) []byte {
	for {
		quote := bytes.IndexByte(s, '"')
		if quote < 0 {
			return append(append(dst, s...), '"')
		}
		dst, s = append(append(dst, s[:quote+1]...), '"'), s[quote+1:]
	}
}

// appendGuard appends the apostrophe that makes a spreadsheet take s as text, if it needs one.
func appendGuard(dst, s []byte) []byte {
	if s = bytes.TrimLeft(s, " "); len(s) > 0 && formulaStart[s[0]] {
		return append(dst, '\'')
	}
	return dst
}

// appendTSV escapes as PostgreSQL's text format does. It also escapes a leading
// quote, after which a reader of CSV dialects would read on past tabs and line ends.
func appendTSV(dst, s []byte) []byte {
	if len(s) > 0 && s[0] == '"' {
		dst = append(dst, '\\')
	}
	for {
		n := tsvSpecial.span(s)
		if dst = append(dst, s[:n]...); n == len(s) {
			return dst
		}
		dst, s = append(dst, '\\', shortEscapes[s[n]]), s[n+1:]
	}
}

func appendInertTSV(dst, s []byte) []byte { return appendTSV(appendGuard(dst, s), s) }

// appendJSONString replaces bytes that are not UTF-8, which JSON cannot hold, and
// escapes all that any reader takes for the end of a line.
func appendJSONString(dst, s []byte) []byte {
	dst = append(dst, '"')
	for {
		n := jsonSpecial.span(s)
		if dst = append(dst, s[:n]...); n == len(s) {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRune(s[n:])
		switch {
		case shortEscapes[s[n]] != 0:
			dst = append(dst, '\\', shortEscapes[s[n]])
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
		s = s[n+size:]
	}
}
