package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A profile is the relations of krb5.conf files, in the order in which MIT
// Kerberos finds them. So the first value of a setting is the one that holds.
type profile []relation

// A relation is a line such as "kdc = host", under its section and subsections.
type relation struct {
	path  []string
	value string
}

// readProfile reads the files in KRB5_CONFIG, which has colons between them.
// Without a file there are still the defaults, which find a realm by DNS.
func readProfile() (p profile, _ error) {
	named := os.Getenv("KRB5_CONFIG")
	paths := filepath.SplitList(cmp.Or(named, "/etc/krb5.conf"))
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	if named != "" && !slices.ContainsFunc(paths, exists) {
		return nil, fmt.Errorf("there is no file %s", named)
	}
	for _, path := range paths {
		if err := p.include(path, nil); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// includedName leaves out of a directory what editors and package managers leave behind.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

// include adds a file or a directory, unless it is missing. It is within the files that include it.
func (p *profile) include(path string, within []string) error {
	if slices.Contains(within, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	within = append(slices.Clip(within), path)
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			if entry.IsDir() || !includedName.MatchString(entry.Name()) {
				continue
			}
			if err := p.include(filepath.Join(path, entry.Name()), within); err != nil {
				return err
			}
		}
		return nil
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return p.parse(path, string(text), func(path string) error { return p.include(path, within) })
}

var (
	directive = regexp.MustCompile(`^include(?:dir)?\s+([^=\s].*)$`)
	comment   = regexp.MustCompile(`(^|\s)[#;].*`)
)

func (p *profile) parse(name, text string, include func(path string) error) error {
	var open []string // the section, and the subsections in it
	var lastTag string
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		tag, value, isRelation := strings.Cut(line, "=")
		tag, value = strings.Trim(tag, " \t*"), strings.TrimSpace(value)
		switch included := directive.FindStringSubmatch(line); {
		case included != nil:
			if err := include(included[1]); err != nil {
				return err
			}
		case strings.HasPrefix(line, "["):
			section, _, _ := strings.Cut(line[1:], "]")
			open = []string{section}
		case line == "" || open == nil:
		case line == "{": // the brace of the line before
			open = append(open, lastTag)
		case line[0] == '}' && len(open) > 1:
			open = open[:len(open)-1]
		case !isRelation:
			return fmt.Errorf("line %d of %s is neither a section nor a setting", i+1, name)
		case value == "{":
			open = append(open, tag)
		case value == "":
			lastTag = tag
		default:
			*p = append(*p, relation{append(slices.Clone(open), tag), strings.Trim(value, `"`)})
		}
	}
	return nil
}

// libDefault returns the value of the first of those settings that has one.
func (p profile) libDefault(names ...string) string {
	for _, name := range names {
		for _, r := range p {
			if slices.Equal(r.path, []string{"libdefaults", name}) {
				return r.value
			}
		}
	}
	return ""
}
