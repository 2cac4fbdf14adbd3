package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	localLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "scripts/*/*.md"} {
		found, _ := filepath.Glob("../../" + pattern)
		pages = append(pages, found...)
	}
	links := 0
	for _, page := range pages {
		text, _ := os.ReadFile(page)
		for _, link := range localLink.FindAllStringSubmatch(string(text), -1) {
			target := page
			if links++; link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			linked, err := os.ReadFile(target)
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == link[2]
			}
			if err != nil || link[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(linked), -1), isAnchor) {
				t.Errorf("%s has a broken link, %s", page, link[0][1:])
			}
		}
	}
	if links == 0 {
		t.Error("no link was found")
	}
}
