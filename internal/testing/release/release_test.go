//go:build integration

// Package release_test holds this source to every release: a program written
// against one keeps working, and what it stored still opens.
//
// Each test observes facts, such as "mount --refresh has the default 10s". A
// folder of testdata holds the facts that were first observed of one release.
// All of those must still be true, so an addition passes, and a removal or a
// change fails. scripts/record-release.sh adds a folder.
package release_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"icebergfs/internal/testing/mounttest"
)

// recordTo is the folder of the release that is being recorded, if one is.
var recordTo string

func TestMain(m *testing.M) {
	flag.StringVar(&mounttest.Source, "source", "", "observe the source in this `directory`")
	flag.StringVar(&recordTo, "record", "", "record it as a release in this `directory`")
	m.Run()
}

// facts has a value for each subject.
type facts map[string]string

// add keeps the files small: a value that is long or is not one line is kept as a digest.
func (f facts) add(subject, value string) {
	if len(value) > 40 || strings.ContainsFunc(value, unicode.IsControl) {
		value = fmt.Sprintf("sha256:%.6x", sha256.Sum256([]byte(value)))
	}
	f[subject] = value
}

// hold fails unless every release's facts of that name are among these. It records only the others.
func (f facts) hold(t *testing.T, name string) {
	t.Helper()
	fresh := maps.Clone(f)
	for _, file := range recorded(t, name) {
		for _, subject := range f.holdTo(t, file) {
			delete(fresh, subject)
		}
	}
	fresh.record(t, name)
}

// holdTo fails unless every fact of the file is among these, and returns their subjects.
func (f facts) holdTo(t *testing.T, file string) (subjects []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil || len(text) == 0 {
		t.Fatalf("%s has no facts: %v", file, err)
	}
	for line := range strings.Lines(string(text)) {
		subject, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if got, ok := f[subject]; !ok {
			t.Errorf("%s: %s: the release has it, and it is gone", file, subject)
		} else if got != want {
			t.Errorf("%s: %s: the release has %q, and now it is %q", file, subject, want, got)
		}
		subjects = append(subjects, subject)
	}
	return subjects
}

func (f facts) record(t *testing.T, name string) {
	if recordTo == "" || len(f) == 0 {
		return
	}
	var text strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(&text, "%s\t%s\n", subject, f[subject])
	}
	check(t, os.WriteFile(filepath.Join(recordTo, name), []byte(text.String()), 0o644))
}

// recorded returns the file of that name of each release that has one.
func recorded(t *testing.T, name string) []string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", "*", name))
	if len(files) == 0 && recordTo == "" {
		t.Fatalf("no release has a %s", name)
	}
	return files
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
