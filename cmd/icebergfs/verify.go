package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/verify"
	"icebergfs/internal/report"
	"icebergfs/internal/storage"
)

func newVerifyCommand(flags *treeFlags) *cobra.Command {
	options := verify.Options{Progress: new(verify.Progress)}
	command := &cobra.Command{
		Use:   "verify [--deep] [--snapshot END] [--json] SOURCE",
		Short: "Find missing and damaged files, and the last good snapshot",
		Long: `Checks that every file which a table's snapshots name is stored, and has its size.
Given a warehouse or a catalog, it checks every table. It names the bad files, the
snapshots that need them, and the newest whole snapshot to roll back to.

Exit status: 0 whole, 1 damaged, 75 could not tell, as when a store is down or refuses.

` + seeMainHelp,
		Example: `  icebergfs verify ./sales
  icebergfs verify --deep --snapshot audited ./sales   # read all that a tag needs`,
		Args: argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return flags.uncached(func(opening source.Options) error {
				options.Cache = opening.Cache
				err := runVerify(command, args[0], opening, options)
				if err != nil && verify.OutcomeOf(err) == verify.Unchecked && !errors.Is(err, fs.ErrInvalid) && !errors.As(err, new(*daemon.ExitError)) {
					return fault.Transient("could not tell: %v", err)
				}
				return withHint(err, sourceHint(command, args))
			})
		},
	}
	command.Flags().BoolVar(&options.Deep, "deep", false, "also decode every file, and check its checksums, its number\nof rows, and its values against the recorded bounds")
	command.Flags().StringVar(&options.Snapshot, "snapshot", "", "check only `END`: current, a branch, a tag, an id or a time")
	command.Flags().BoolVar(&options.JSON, "json", false, "print a line of JSON for each table, with every fault")
	return command
}

func runVerify(command *cobra.Command, text string, opening source.Options, options verify.Options) error {
	ctx, out := command.Context(), command.OutOrStdout()
	from, err := source.Open(ctx, text, opening)
	if err != nil {
		return err
	}
	defer from.Catalog.Close()
	start := time.Now()
	draw := func() func() {
		return showProgress(command.ErrOrStderr(), func(time.Duration) string { return verifyProgress(options.Progress, time.Since(start)) })
	}
	stop := draw()
	tables, err := verify.Run(ctx, from, storage.Redact(text), options, func(written io.Reader) error {
		stop()
		defer func() { stop = draw() }()
		_, err := io.Copy(out, written)
		return err
	})
	stop()
	if err != nil {
		return err
	}
	if !options.JSON {
		printVerified(out, tables, from.IsTable, options.Deep)
	}
	switch {
	case tables[verify.Damaged] > 0:
		return &daemon.ExitError{Status: exitFailure}
	case tables[verify.Unchecked] > 0:
		return &daemon.ExitError{Status: exitRetry}
	}
	return nil
}

func printVerified(out io.Writer, tables verify.Tables, isTable, deep bool) {
	if !isTable {
		fmt.Fprintf(out, "%s whole, %d damaged, %d unknown\n", english.Plural(tables[verify.Whole], "table", ""), tables[verify.Damaged], tables[verify.Unchecked])
	}
	if !deep {
		fmt.Fprintln(out, "not checked: what is inside the data, delete and statistics files; --deep reads them")
	}
}

// verifyProgress is a line such as "██████·············· 12,000 of 40,000 files, 2 bad, 31s left".
func verifyProgress(p *verify.Progress, elapsed time.Duration) string {
	done, all, unit := p.EntriesDone.Load(), p.Entries.Load(), "files"
	if tables := p.Tables.Load(); tables > 1 {
		done, all, unit = p.TablesDone.Load(), tables, "tables"
	}
	all = max(all, done)
	return fmt.Sprintf("%s %s of %s %s, %s bad%s", report.Bar(done, all), report.Count(done), report.Count(all), unit,
		english.Plural(int(p.Faults.Load()), "file", ""), timeLeft(done, all, elapsed))
}
