package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
)

const warehouse = "../../testdata/spark/warehouse"

const sales = warehouse + "/db/sales"

func icebergfs(t *testing.T, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = run(t.Context(), append([]string{"icebergfs"}, args...), &out, &errs)
	return out.String(), errs.String(), status
}

func TestCommands(t *testing.T) {
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"--version"}, "icebergfs "},
		{[]string{"ls", warehouse}, "db\n"},
		{[]string{"ls", sales + "/"}, "\ncurrent\n"},
		{[]string{"ls", "-l", sales}, " current -> snapshots/"},
		{[]string{"ls", sales, "current/"}, ".parquet\n"},
		{[]string{"ls", sales, "history.tsv"}, "history.tsv\n"},
		{[]string{"cat", warehouse, "db/sales/snapshot.txt", "db/sales/metadata.json"}, "\n{"},
		{[]string{"explain", sales}, "manifests"},
		{[]string{"explain", sales, "where=id>5"}, "manifests"},
		{[]string{"explain", sales, "metadata.json"}, "opens without error"},
	} {
		if stdout, stderr, status := icebergfs(t, test.args...); status != 0 || stderr != "" || !strings.Contains(stdout, test.want) {
			t.Errorf("%q: status %d, want %q in\n%s%s", test.args, status, test.want, stdout, stderr)
		}
	}
}

func TestNoMatchIsSuccess(t *testing.T) {
	if stdout, stderr, status := icebergfs(t, "ls", sales, "where=id<-1"); stdout+stderr != "" || status != 0 {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}

func TestSlipsSayWhatToType(t *testing.T) {
	empty, full := t.TempDir(), t.TempDir()
	if err := os.Mkdir(filepath.Join(full, "inner"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"mont"}, 2, "mount"},
		{[]string{"ls"}, 2, "usage: icebergfs ls"},
		{[]string{"ls", "--colour", sales}, 2, "icebergfs ls --help"},
		{[]string{"ls", empty, "-o", "ro"}, 2, "icebergfs ls --help"},
		{[]string{"ls", sales, "--max-memory", "lots"}, 2, "such as 512M"},
		{[]string{"ls", sales, "-p", "hunter2"}, 2, "KEY=VALUE"},
		{[]string{"ls", sales, "where=idd=4"}, 2, `"id"`},
		{[]string{"ls", sales, "nothing"}, 1, "nothing"},
		{[]string{"ls", "current", sales}, 1, "icebergfs ls " + sales + " current"},
		{[]string{"ls", sales + "/where=id>4"}, 1, "icebergfs ls " + sales + " 'where=id>4'"},
		{[]string{"cat", sales + "/history.tsv"}, 2, "icebergfs cat " + sales + " history.tsv"},
		{[]string{"cp", sales + "/current", empty}, 2, "icebergfs cp " + sales + " current " + empty},
		{[]string{"serve", sales + "/current"}, 1, "icebergfs serve " + sales + " --path current"},
		{[]string{"mount", "-f", sales + "/current", empty}, 1, "icebergfs mount " + sales + " " + empty + " --path current"},
		{[]string{"cat", sales, "current"}, 2, "is a directory"},
		{[]string{"mount", empty, sales}, 2, "icebergfs mount " + sales + " " + empty},
		{[]string{"mount", empty, "prod:shop"}, 2, "icebergfs mount prod:shop " + empty},
		{[]string{"mount", sales, empty + "/new"}, 2, "mkdir -p " + empty + "/new"},
		{[]string{"mount", sales, full}, 2, "not empty"},
		{[]string{"mount", full, full + "/inner"}, 2, "inside the source"},
		{[]string{"mount", sales, "main.go"}, 2, "not a directory"},
		{[]string{"mount", sales, "/dev/fd/999"}, 2, "/dev/fuse"},
		{[]string{"mount", sales, empty, "--refresh", "0"}, 2, "above zero"},
		{[]string{"mount", sales, empty, "-o", "uri=x"}, 2, "property=KEY=VALUE"},
		{[]string{"mount", sales, empty, "-o", "refresh"}, 2, "needs a value"},
		{[]string{"unmount", empty}, 1, "no icebergfs is mounted"},
	} {
		stdout, stderr, status := icebergfs(t, test.args...)
		if status != test.status || stdout != "" || !strings.Contains(stderr, test.want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%q: status %d, want %d and %q in\n%s%s", test.args, status, test.status, test.want, stdout, stderr)
		}
	}
}

func TestAnUnquotedGreaterThanIsRecognised(t *testing.T) {
	redirected, err := os.Create(filepath.Join(t.TempDir(), "=4000"))
	if err != nil {
		t.Fatal(err)
	}
	defer redirected.Close()
	var stderr strings.Builder
	status := run(t.Context(), []string{"icebergfs", "ls", sales, "where=id"}, redirected, &stderr)
	if status != 2 || !strings.Contains(stderr.String(), sales+" 'where=id>=4000'") {
		t.Errorf("status %d\n%s", status, &stderr)
	}
}

func TestExitStatus(t *testing.T) {
	for err, want := range map[error]int{
		fault.Corrupt("x"): 1,
		fault.Invalid("x"): 2,
		errors.Join(fmt.Errorf("y: %w", fault.Transient("x"))): 75,
	} {
		if got := exitStatus(err); got != want {
			t.Errorf("%v: %d, want %d", err, got, want)
		}
	}
}

func TestAnErrorCannotForgeALineOrDriveTheTerminal(t *testing.T) {
	var printed strings.Builder
	printError(&printed, errors.New("a\nicebergfs: b\x1b[2J"))
	if want := "icebergfs: a\n  icebergfs: b\\x1b[2J\n"; printed.String() != want {
		t.Errorf("got %q", &printed)
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{
		"4096": 4096, "512M": 512 << 20, "2g": 2 << 30, "2GB": 2 << 30, "1.5 GiB": 3 << 29, "1T": 1 << 40,
		"": 0, "0": 0, "-1G": 0, "G": 0, "2X": 0, "9999999999T": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
}

func TestFstabOptionsSetFlags(t *testing.T) {
	args, err := fromMountHelper(newRootCommand(), []string{"/sbin/mount.icebergfs", "prod:", "/mnt/lake", "-n", "-o",
		`rw,_netdev,x-systemd.automount,allow_other,max-memory=1G,p=a=b,property="scope=x,y",allow_path=/a,allow_path=/b`})
	if err != nil {
		t.Fatal(err)
	}
	command, rest, err := newRootCommand().Find(args)
	if err != nil {
		t.Fatal(err)
	}
	set := command.Flags()
	if err := command.ParseFlags(rest); err != nil || !slices.Equal(set.Args(), []string{"prod:", "/mnt/lake"}) {
		t.Fatalf("%q, %v", set.Args(), err)
	}
	lists, _ := set.GetStringArray("options")
	if err := applyOptions(set, lists); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"allow-other": "true", "max-memory": "1G", "property": `[a=b,"scope=x,y"]`, "allow-path": "[/a,/b]",
	} {
		if got := set.Lookup(name).Value.String(); got != want {
			t.Errorf("--%s is %s, want %s", name, got, want)
		}
	}
}

func TestTheManualsNameEveryCommandAndFlag(t *testing.T) {
	for _, page := range []string{"../../docs/reference/operations.md", "../../scripts/packaging/icebergfs.1"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		plain := strings.NewReplacer(`\-`, "-", `\fB`, "", `\fR`, "").Replace(string(text))
		check := func(word string) {
			if !regexp.MustCompile(`[^\w-]` + word + `[^\w-]`).MatchString(plain) {
				t.Errorf("%s does not mention %s", page, word)
			}
		}
		root := newRootCommand()
		root.InitDefaultCompletionCmd()
		for _, command := range root.Commands() {
			check("icebergfs " + command.Name())
			for _, set := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
				set.VisitAll(func(flag *pflag.Flag) {
					if flag.Hidden {
						return
					}
					if check("--" + flag.Name); flag.Shorthand != "" {
						check("-" + flag.Shorthand)
					}
				})
			}
		}
	}
}

func TestTheManualNamesEveryMetric(t *testing.T) {
	var manual []byte
	for _, page := range []string{"../../docs/reference/operations.md", "../../docs/reference/cache.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	for _, metric := range metrics.All() {
		if !strings.Contains(string(manual), "`"+metric.Name+"`") {
			t.Errorf("neither operations.md nor cache.md lists %s", metric.Name)
		}
	}
}

func FuzzSplitOptions(f *testing.F) {
	f.Add(`ro,,p="a=b,c",x="`)
	f.Fuzz(func(t *testing.T, list string) {
		bare := strings.NewReplacer(`"`, "", ",", "")
		if got := splitOptions(list); bare.Replace(strings.Join(got, "")) != bare.Replace(list) {
			t.Errorf("%q splits into %q", list, got)
		}
	})
}
