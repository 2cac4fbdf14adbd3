package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"icebergfs/internal/process/copying"
	"icebergfs/internal/report"
	"icebergfs/internal/vfs"
)

func newCpCommand(flags *treeFlags) *cobra.Command {
	var options copying.Options
	command := &cobra.Command{
		Use:   "cp [--delete] [--split SIZE] [--checksums FILE] SOURCE PATH DEST",
		Short: "Copy a table, or some of it, to plain files",
		Long: `Copies the file or directory that a mount of SOURCE would have at PATH to DEST on
this machine, so that someone with no icebergfs can read it. All the files come from
one commit, and each appears only when it is whole.

Run it again, and it copies only what changed, or goes on where it was interrupted.
Give --delete then, or files that the table no longer has stay beside the new ones.

` + seeMainHelp,
		Example: `  # The table at a tag, as Parquet files
  icebergfs cp ./sales tags/audited audited/

  # Exactly the matching rows, in Hive folders: out/date=2026-08-25/*.csv.gz
  icebergfs cp --delete ./sales where.id.gt.4900000/csv.gz/by.date out/

  # Two columns of one day, as one file
  icebergfs cp ./sales where.date.eq.2026-08-25/select.id,amount/export.parquet day.parquet`,
		Args: argumentCount(3, 3),
		RunE: func(command *cobra.Command, args []string) error {
			job, err := copying.Begin(args[2], options)
			if err != nil {
				return err
			}
			return flags.once(command, args, func(ctx context.Context, root vfs.Root) error {
				ctx, cancel := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // so that no partial file stays
				defer cancel()
				stop := showProgress(command.ErrOrStderr(), func(elapsed time.Duration) string { return copyProgress(&job.Progress, elapsed) })
				result, err := job.Run(ctx, root, args[1])
				stop()
				if err == nil {
					printCopied(command, result, job.Progress.Written.Load())
				}
				return err
			})
		},
	}
	command.Flags().BoolVar(&options.Delete, "delete", false, "remove files that an earlier cp wrote to DEST, and that PATH\nno longer has")
	command.Flags().Var((*byteSize)(&options.Split), "split", "pack the rows of a directory of parts into files of at\nmost `SIZE`, named part-00000.csv and so on")
	command.Flags().Lookup("split").DefValue = "0" // so that help shows no default
	command.Flags().StringVar(&options.Checksums, "checksums", "", "remove `FILE` first, and last write there what sha256sum -c\nreads when run in DEST")
	return command
}

func printCopied(command *cobra.Command, result copying.Result, written int64) {
	fmt.Fprintf(command.OutOrStdout(), "%s copied, %s; %d unchanged, %d deleted\n",
		english.Plural(result.Copied, "file", ""), humanize.IBytes(uint64(written)), result.Unchanged, result.Deleted)
	const warning = "icebergfs: the source no longer has %s from an earlier copy, so a reader may get old rows; %s\n"
	if result.Outdated > 0 {
		fmt.Fprintf(command.ErrOrStderr(), warning, english.Plural(result.Outdated, "file", ""), "--delete removes those")
	}
	if doubtful := result.Doubtful; len(doubtful) > 0 {
		fmt.Fprintf(command.ErrOrStderr(), warning, english.Plural(len(doubtful), "file", ""),
			fmt.Sprintf("someone may have changed those since, so remove them yourself, starting with %q", doubtful[0]))
	}
}

// copyProgress is a line such as "██████·············· 12 of 40 files, 1.2 GiB, 31s left".
func copyProgress(p *copying.Progress, elapsed time.Duration) string {
	done, all := p.WorkDone.Load(), p.Work.Load()
	files := fmt.Sprint(p.FilesDone.Load())
	if n := p.Files.Load(); n > 0 {
		files += fmt.Sprint(" of ", n)
	}
	return fmt.Sprintf("%s %s files, %s%s", report.Bar(done, all), files, humanize.IBytes(uint64(p.Written.Load())), timeLeft(done, all, elapsed))
}
