//go:build integration

package release_test

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  .*?(?:\((default .*)\))?$`)
	wrappedLine   = regexp.MustCompile(`\n {12,}`)
	bytesCopied   = regexp.MustCompile(`, [\d.]+ \w*B`)
	stepOfCheck   = regexp.MustCompile(`(?m)^(ok|FAILED) +(\w+(?: \w+)?)`)
	metricLine    = regexp.MustCompile(`(?m)^icebergfs_\w+`)
)

func sparkTables(t *testing.T) string {
	return filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db")
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	seen := facts{}
	for _, command := range commandInHelp.FindAllStringSubmatch(mounttest.Run(t, "--help").Stdout, -1) {
		name := command[1]
		seen[name] = "command"
		help := wrappedLine.ReplaceAllString(mounttest.Run(t, name, "--help").Stdout, " ")
		for _, flag := range flagInHelp.FindAllStringSubmatch(help, -1) {
			short, long, placeholder, byDefault := flag[1], flag[2], flag[3], flag[4]
			seen[name+" "+long] = "switch"
			if placeholder != "" {
				seen[name+" "+long] = "takes a value, " + cmp.Or(byDefault, "no default")
			}
			if short != "" {
				seen[name+" "+short] = long
			}
		}
	}
	seen.hold(t, "flags.tsv")
}

// TestExitStatuses also holds what a command prints, where a program would parse that.
func TestExitStatuses(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	t.Cleanup(func() { mounttest.Run(t, "unmount", "--lazy", empty) })
	taken := t.TempDir()
	check(t, os.Mkdir(taken+"/something", 0o700))
	values := map[string]string{
		"TABLE": sparkTables(t) + "/sales", "WAREHOUSE": sparkTables(t), "EMPTY": empty, "LOG": filepath.Join(t.TempDir(), "log"),
		"TAKEN": taken, "DEST": t.TempDir(), "CLOSED": "http://" + servertest.Address(servertest.FreePort(t)),
	}
	seen := facts{}
	for _, line := range []string{
		"--version", "--help", "completion bash", "nosuch", "ls", "ls --nosuch $TABLE", "ls $TABLE --max-memory lots", "ls $TABLE -p novalue",
		"ls $TABLE current", "ls $TABLE current/where=id<0", "ls $TABLE absent", "ls $TABLE where=nosuch=1", "ls $TABLE where=id>", "ls $EMPTY/absent",
		"ls $WAREHOUSE sales/current", "ls -l $TABLE", "ls prod: -p uri=$CLOSED",
		"cat $TABLE count.txt snapshot.txt", "cat $TABLE limit=2/rows.csv --inert-text", "cat $TABLE current", "cat $TABLE absent", "cat $TABLE as-of/1999-01-01/count.txt",
		"explain $TABLE where=id>5", "explain $TABLE where=nosuch=1", "demo $TAKEN",
		"mount $TABLE", "mount $TABLE $EMPTY/absent", "mount $TABLE $EMPTY --refresh 0s", "mount $TABLE $EMPTY -o nosuch", "unmount $EMPTY",
		"mount $TABLE $EMPTY -o ro,refresh=1m,log_file=$LOG", "explain $EMPTY/current", "mount -f $TABLE $EMPTY", "umount --lazy $EMPTY",
		"cp $TABLE current $DEST/all", "cp --delete $TABLE tags/audited $DEST/all", "cp $TABLE count.txt $DEST/", "cp $TABLE export.csv $DEST/sales.csv",
		"cp $TABLE current", "cp $TABLE . $DEST", "cp $TABLE tags $DEST", "cp $TABLE absent $DEST", "cp --delete $TABLE count.txt $DEST",
		"check $TABLE", "check $WAREHOUSE", "check $EMPTY/absent", "check prod: -p uri=$CLOSED",
		"serve", "serve $EMPTY/absent", "serve $TABLE --listen nowhere", "serve $TABLE --bucket B", "serve $TABLE --hold 0s",
		"serve $TABLE --tls-cert $LOG", "serve $TABLE --key-file $EMPTY/absent",
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = os.Expand(args[i], func(name string) string { return values[name] })
		}
		got := mounttest.Run(t, args...)
		seen[line] = fmt.Sprint("exit ", got.Status)
		switch {
		case args[0] == "cat", args[0] == "ls" && len(args) == 3 && args[1] != "-l":
			seen.add(line+" prints", got.Stdout)
		case args[0] == "cp":
			seen.add(line+" prints", bytesCopied.ReplaceAllString(strings.TrimSpace(got.Stdout), ""))
		case args[0] == "check":
			for _, step := range stepOfCheck.FindAllStringSubmatch(got.Stdout, -1) {
				seen[line+" prints for "+step[2]] = step[1]
			}
		}
	}
	for _, pattern := range []string{"*.*", "all/*.parquet"} {
		names, _ := fs.Glob(os.DirFS(values["DEST"]), pattern)
		seen.add("cp wrote $DEST/"+pattern, strings.Join(slices.DeleteFunc(names, isHidden), " "))
	}
	seen.hold(t, "statuses.tsv")
}

func isHidden(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }

func TestFigures(t *testing.T) {
	t.Parallel()
	address := servertest.Address(servertest.FreePort(t))
	m := mounttest.Mount(t, sparkTables(t)+"/position_deletes", "--metrics-address", address, "--cache", t.TempDir())
	files, _ := filepath.Glob(m.Path("current/*"))
	for _, file := range append(files, m.Path("export.csv"), m.Path("where=nosuch=1")) {
		_, _ = os.ReadFile(file) // the release shows a counter only once it has been used
	}
	seen := facts{}
	seen.addShape(t, "stats.json", m.Read(t, ".icebergfs/stats.json"))
	response, err := http.Get("http://" + address + "/metrics")
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	for _, name := range metricLine.FindAllString(string(text), -1) {
		seen[name] = "metric"
	}
	seen.hold(t, "figures.tsv")
}
