// Command icebergfs mounts Apache Iceberg tables as directories, and reads the
// same tree without a mount.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/tree/grammar"
)

// Exit statuses other than success.
const (
	exitFailure = 1
	exitUsage   = 2
	exitRetry   = 75 // EX_TEMPFAIL
)

// seeMainHelp ends the help of each command that takes a source.
const seeMainHelp = `"icebergfs --help" shows how to write a source and a path. The examples use the
table that "icebergfs demo ./sales" writes.`

func init() { cobra.EnableCommandSorting = false } // they are added in the order that a newcomer needs them

func main() {
	os.Exit(run(context.Background(), os.Args, os.Stdout, os.Stderr))
}

func run(ctx context.Context, argv []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	args, err := fromMountHelper(root, argv)
	if err == nil {
		root.SetArgs(args)
		var command *cobra.Command
		if command, err = root.ExecuteContextC(ctx); err != nil && !started {
			err = fault.Invalid("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), command.CommandPath())
		}
	}
	if told, ok := errors.AsType[*daemon.ExitError](err); ok {
		return told.Status
	}
	if err != nil {
		printError(stderr, err)
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, fs.ErrInvalid):
		return exitUsage
	case errors.Is(err, fault.ErrTransient):
		return exitRetry
	}
	return exitFailure
}

// printError indents all lines but the first and shows control characters,
// since an error may quote a table.
func printError(stderr io.Writer, err error) {
	prefix := "icebergfs: "
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(stderr, prefix+escape.Line(strings.ReplaceAll(line, "\t", "  ")))
		prefix = "  "
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "icebergfs",
		Short: "Mount Apache Iceberg tables as directories",
		Long: `icebergfs shows Apache Iceberg tables as read-only directories, so that ls, grep,
pandas and programs that never heard of Iceberg can read them. You can mount those
directories, serve them as an S3 bucket, or read them with ls, cat and cp below.

SOURCE says where your tables are:

  ./sales                  a table's directory, or one of its metadata files
  s3://lake/shop/orders    the same in S3; also gs://, abfss:// and hdfs://
  ./warehouse              every table under a directory
  prod:                    every table of the catalog "prod" in .pyiceberg.yaml
  prod:shop.orders         one table of it

PATH says what you want of a table. Most of these are not listed, but work when typed:

` + grammar.Overview() + `  README.txt                       every other name

Exit status: 0 success, 1 failure, 2 bad usage or a bad filter, 75 worth retrying.`,
		Example: `  icebergfs demo ./sales                # write a sample table
  mkdir -p mnt && icebergfs mount ./sales mnt
  ls mnt/current/
  head mnt/where.region.eq.eu/select.id,amount/rows.csv
  icebergfs unmount mnt`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("icebergfs {{.Version}}\n")
	flags := newTreeFlags(root.PersistentFlags())
	root.AddCommand(
		newDemoCommand(), newMountCommand(flags), newUnmountCommand(), newBrowseCommand(flags), newServeCommand(flags),
		newLsCommand(flags), newCatCommand(flags), newCpCommand(flags), newExplainCommand(flags), newCheckCommand(flags),
		newVerifyCommand(flags), newFollowCommand(flags),
	)
	return root
}

// release is set by scripts/package.sh.
var release string

// version is the release, or else what the go command stamped from git.
func version() string {
	var stamp string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(release, stamp, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// argumentCount accepts from least to most arguments, and else shows the usage.
func argumentCount(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return withHint(fmt.Errorf("usage: icebergfs %s", command.Use), joinedPathHint(command, args))
		}
		return nil
	}
}
