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
	options := copying.Options{Progress: new(copying.Progress)}
	command := &cobra.Command{
		Use:   "cp [--delete] SOURCE PATH DEST",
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
			return flags.once(command, args, func(ctx context.Context, root vfs.Root) error {
				ctx, cancel := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // so that no partial file stays
				defer cancel()
				stderr, stop := command.ErrOrStderr(), func() {}
				if isTerminal(stderr) {
					stop = drawProgress(stderr, func(elapsed time.Duration) string { return copyProgress(options.Progress, elapsed) })
				}
				result, err := copying.Copy(ctx, root, args[1], args[2], options)
				if stop(); err != nil {
					return err
				}
				fmt.Fprintf(command.OutOrStdout(), "%s copied, %s; %d unchanged, %d deleted\n", english.Plural(result.Copied, "file", ""),
					humanize.IBytes(uint64(options.Progress.Written.Load())), result.Unchanged, result.Deleted)
				if result.Outdated > 0 {
					fmt.Fprintf(stderr, "icebergfs: the source no longer has %s from an earlier copy, so a reader may get old rows; --delete removes those\n",
						english.Plural(result.Outdated, "file", ""))
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&options.Delete, "delete", false, "remove files that an earlier cp wrote to DEST, and that PATH\nno longer has")
	return command
}

// copyProgress is a line such as "██████·············· 12 of 40 files, 1.2 GiB, 31s left".
func copyProgress(p *copying.Progress, elapsed time.Duration) string {
	done, all := p.WorkDone.Load(), p.Work.Load()
	line := fmt.Sprintf("%s %d of %d files, %s", report.Bar(done, all), p.FilesDone.Load(), p.Files.Load(), humanize.IBytes(uint64(p.Written.Load())))
	if done > 0 {
		left := time.Duration(float64(elapsed) * float64(all-done) / float64(done))
		line += fmt.Sprintf(", %s left", left.Round(time.Second))
	}
	return line
}
