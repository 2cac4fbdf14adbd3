package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/follow"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
	"icebergfs/snapshotview"
)

const exitMustAct = 3

func newFollowCommand(flags *treeFlags) *cobra.Command {
	options := follow.Options{Path: "rows.jsonl"}
	var from string
	command := &cobra.Command{
		Use:   "follow [--cursor FILE] [--from END] [--once] SOURCE [PATH] [-- COMMAND...]",
		Short: "Print each commit's changed rows, or hand them to a command",
		Long: `Each time the table changes, gives the changed rows as one batch: the file PATH of
changes/<from>..<to>/, which is rows.jsonl by default. A batch goes to standard
output, or is the standard input of a new run of COMMAND, with ICEBERGFS_FROM and
ICEBERGFS_TO set.

The cursor moves only once a batch has been taken. After a crash the same batch comes
again, so a COMMAND that skips the ICEBERGFS_TO it last recorded gets each change once.

Exit status 3 says that the consumer must act: the followed columns changed, the
cursor's snapshot expired, or the table was replaced.

` + seeMainHelp,
		Example: `  icebergfs follow ./sales select.id/limit.3/rows.csv --from current^ --once

  # Every row the first time, and then only what changed
  icebergfs follow ./sales where.id.le.5/rows.csv --cursor sales.cursor --once -- wc -l`,
		Args: func(command *cobra.Command, args []string) error {
			own, _ := splitAtDash(command, args)
			return argumentCount(1, 2)(command, own)
		},
		RunE: func(command *cobra.Command, args []string) error {
			args, options.Command = splitAtDash(command, args)
			if len(args) > 1 {
				options.Path = args[1]
			}
			if command.Flags().Changed("from") {
				options.From = &from
			}
			switch {
			case options.Refresh <= 0:
				return fault.Invalid("--refresh must be a time above zero, such as 10s")
			case command.Flags().Changed("cursor") && options.Cursor == "": // as from a variable that is not set
				return fault.Invalid("--cursor is empty: name a file")
			case command.ArgsLenAtDash() >= 0 && len(options.Command) == 0:
				return fault.Invalid("no command follows --")
			}
			return runFollow(command, flags, args, options)
		},
	}
	command.Flags().StringVar(&options.Cursor, "cursor", "", "keep in `FILE` how far it has come; a new one starts with\nevery row, and with none it starts now")
	command.Flags().StringVar(&from, "from", "", "start after `END`, such as a tag, an id or a time, unless\nthe cursor exists")
	command.Flags().BoolVar(&options.Once, "once", false, "give what is there, and exit")
	command.Flags().DurationVar(&options.Refresh, "refresh", 10*time.Second, "look for a new commit every `TIME`")
	return command
}

func splitAtDash(command *cobra.Command, args []string) (own, rest []string) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func runFollow(command *cobra.Command, flags *treeFlags, args []string, options follow.Options) error {
	options.Source, options.Stdout, options.Stderr = storage.Redact(deviceName(args[0])), command.OutOrStdout(), command.ErrOrStderr()
	options.Logger = slog.New(slog.NewTextHandler(options.Stderr, &slog.HandlerOptions{Level: flags.logLevel(slog.LevelWarn)}))
	options.Open = func(ctx context.Context) (vfs.Root, io.Closer, error) {
		// Each look comes after a pause of one refresh, so it asks the catalog. The reads of one batch need not.
		t, err := flags.open(ctx, args[0], snapshotview.Options{OneShot: true, Refresh: min(options.Refresh, time.Second) / 2, Logger: options.Logger})
		if err != nil {
			return nil, nil, withHint(err, sourceHint(command, args))
		}
		return t.Root, t, nil
	}
	err := follow.Run(command.Context(), options)
	if _, mustAct := errors.AsType[*follow.MustActError](err); mustAct {
		printError(options.Stderr, err)
		return &daemon.ExitError{Status: exitMustAct}
	}
	return err
}
