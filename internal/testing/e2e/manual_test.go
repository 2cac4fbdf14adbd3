//go:build integration

package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// manualPages returns the README, whose mount the others use, and then the guide and the reference.
func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob(filepath.Join(servertest.Root(t), "docs/*/*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("the manual has no pages: %v", err)
	}
	return append([]string{filepath.Join(servertest.Root(t), "README.md")}, pages...)
}

// TestTheManualsCommands runs every console block of a page, in order, and
// holds each command to the output that is shown. There "…" stands for any text.
func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	t.Cleanup(func() { mounttest.Run(t, "unmount", filepath.Join(dir, "mnt")) })
	path := strings.Join([]string{filepath.Dir(mounttest.Binary(t)), servertest.Tool(t, "venv/bin"), os.Getenv("PATH")}, ":")
	env := []string{"PATH=" + path, "PYTHONPATH=" + filepath.Join(servertest.Root(t), "scripts/python")}
	for _, page := range manualPages(t) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		blocks := consoleBlock.FindAllStringSubmatch(string(text), -1)
		for _, block := range blocks {
			for _, exchange := range strings.Split("\n"+block[1], "\n$ ")[1:] {
				script, shown := splitExchange(exchange)
				shell := servertest.Command("bash", "-ec", script)
				shell.Dir, shell.Env = dir, append(shell.Env, env...)
				got := mounttest.Finish(t, shell)
				want := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + "$")
				if got.Status != 0 || !want.MatchString(strings.TrimSpace(got.Stdout)) {
					t.Errorf("%s: %s\ngot %+v\nwant %s", page, script, got, shown)
				}
			}
		}
	}
}

// splitExchange parts a command, whose later lines begin with ">", from its output.
func splitExchange(exchange string) (script, output string) {
	script, output, _ = strings.Cut(exchange, "\n")
	for strings.HasPrefix(output, ">") {
		var line string
		line, output, _ = strings.Cut(output[1:], "\n")
		script += "\n" + strings.TrimPrefix(line, " ")
	}
	return script, strings.TrimSpace(output)
}
