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

var (
	helpCommand  = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	helpExamples = regexp.MustCompile(`(?s)\nExamples:\n(.*?)\n\n[A-Z]`)
	manExamples  = regexp.MustCompile(`(?s)\n\.EX\n(.*?)\n\.EE`)
)

// TestTheExamplesOfHelpAndMan runs each page's examples beside the sample table.
func TestTheExamplesOfHelpAndMan(t *testing.T) {
	t.Parallel()
	sales := filepath.Join(t.TempDir(), "sales")
	expectResult(t, mounttest.Run(t, "demo", sales), 0, "")

	overview := mounttest.Run(t, "--help").Stdout
	pages := map[string]string{"icebergfs": examplesIn(helpExamples, overview)}
	for _, command := range helpCommand.FindAllStringSubmatch(overview, -1) {
		if name := command[1]; name != "help" && name != "completion" {
			pages[name] = examplesIn(helpExamples, mounttest.Run(t, name, "--help").Stdout)
		}
	}
	man, err := os.ReadFile(filepath.Join(servertest.Root(t), "scripts/packaging/icebergfs.1"))
	if err != nil || pages["mount"] == "" {
		t.Fatalf("found the examples %q: %v", pages, err)
	}
	pages["man"] = strings.ReplaceAll(examplesIn(manExamples, string(man)), `\-`, "-")
	for name, examples := range pages {
		t.Run(name, func(t *testing.T) { runExamples(t, sales, examples) })
	}
}

func examplesIn(block *regexp.Regexp, page string) (examples string) {
	for _, found := range block.FindAllStringSubmatch(page, -1) {
		examples += found[1] + "\n"
	}
	return examples
}

// runExamples wants each line to succeed with no complaint, or else to fail as its comment says.
func runExamples(t *testing.T, sales, examples string) {
	if examples == "" {
		t.Fatal("there are no examples")
	}
	dir := t.TempDir()
	mnt := filepath.Join(dir, "mnt")
	if err := os.Symlink(sales, filepath.Join(dir, "sales")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { mounttest.Run(t, "unmount", "--lazy", mnt) })
	if strings.Contains(examples, " mnt") && !strings.Contains(examples, "icebergfs mount") {
		examples = "mkdir mnt && icebergfs mount ./sales mnt\n" + examples
	}
	env := []string{"PATH=" + strings.Join([]string{filepath.Dir(mounttest.Binary(t)), servertest.Tool(t, "s3/venv/bin"), os.Getenv("PATH")}, ":")}
	for line := range strings.Lines(examples) {
		if line = strings.TrimSpace(line); line == "icebergfs serve ./sales" { // in the background, and on a free port
			env = append(env, startEndpoint(t, nil, sales).clientEnv()...)
			continue
		} else if line == "icebergfs browse ./sales" { // which runs until it is stopped
			line = `coproc ` + line + ` --no-open; trap "kill $COPROC_PID" EXIT; read -r _ address <&"$COPROC"; curl -fsSL --noproxy '*' -b /dev/null "$address" | grep -c sales`
		}
		shell := servertest.Command("bash", "-ec", line)
		shell.Dir, shell.Env = dir, append(append(shell.Env, env...), "NOTIFY_SOCKET=")
		got := mounttest.Finish(t, shell)
		if _, reason, fails := strings.Cut(line, "# fails: "); fails != (got.Status != 0) || !strings.Contains(got.Stderr, reason) || !fails && got.Stderr != "" {
			t.Fatalf("%s\ngot %+v", line, got)
		}
	}
}

func TestAMountGivenAsASourceIsRecognised(t *testing.T) {
	t.Parallel()
	m := mounttest.Mount(t, filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db/sales"))
	for _, args := range [][]string{{"cat", m.Path("count.txt")}, {"cat", m.Dir, "count.txt"}, {"ls", m.Path("current")}, {"cp", m.Path("current"), t.TempDir()}} {
		if got := mounttest.Run(t, args...); got.Status == 0 || !strings.Contains(got.Stderr, "plain "+args[0]) {
			t.Errorf("%q: got %+v", args, got)
		}
	}
}
