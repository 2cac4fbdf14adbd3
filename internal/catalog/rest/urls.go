package rest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"icebergfs/internal/catalog"
)

// joinLevels escapes a namespace. It fails for a level that holds the
// separator, which the server would take for another namespace.
func (c *restCatalog) joinLevels(namespace catalog.Name) (string, bool) {
	separator, _ := url.PathUnescape(c.separator)
	holdsSeparator := func(level string) bool { return strings.Contains(level, separator) }
	if len(namespace) == 0 || !namespace.Valid() || slices.ContainsFunc(namespace, holdsSeparator) {
		return "", false
	}
	levels := make([]string, len(namespace))
	for i, level := range namespace {
		levels[i] = escape(level)
	}
	return strings.Join(levels, c.separator), true
}

func (c *restCatalog) namespaceURL(namespace catalog.Name) (string, bool) {
	levels, ok := c.joinLevels(namespace)
	return c.base + "/namespaces/" + levels, ok
}

func (c *restCatalog) tableURL(name catalog.Name) (string, bool) { return c.memberURL(name, "tables") }

func (c *restCatalog) memberURL(name catalog.Name, kind string) (string, bool) {
	if len(name) == 0 || !name.Valid() {
		return "", false
	}
	namespace, ok := c.namespaceURL(name[:len(name)-1])
	return namespace + "/" + kind + "/" + escape(name[len(name)-1]), ok
}

// escape leaves no + in its result: Java's servers read that as a space, even in a path.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// escapeOnce keeps a server's own slashes and escapes, and escapes only what no
// path may hold. One such byte would make net/url spell the whole path anew.
func escapeOnce(text string) string {
	var escaped strings.Builder
	for i, b := range []byte(text) {
		if neverInPath(b) || b == '%' && !beginsWithEscape(text[i:]) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func neverInPath(b byte) bool {
	return b <= ' ' || b > '~' || strings.IndexByte("\"#<>?\\^`{|}", b) >= 0
}

func beginsWithEscape(text string) bool {
	_, err := url.PathUnescape(text[:min(len("%XX"), len(text))])
	return err == nil
}

func withQuery(address string, query url.Values) string {
	if len(query) == 0 {
		return address
	}
	return address + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}
