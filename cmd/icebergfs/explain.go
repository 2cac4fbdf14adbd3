package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"icebergfs/internal/process/explain"
	"icebergfs/internal/vfs"
)

func newExplainCommand(flags *treeFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "explain SOURCE PATH | MOUNTED_PATH",
		Short: "Say why a path fails, or which files a filter leaves out",
		Long: `For a path that fails, gives the reason and what to type instead. On a mount, ls and
cat get only an error code.

For a filter, shows how many files and rows are left after each step: first by the
table's manifests (its lists of files), then by each file's partition, and then by
each file's least and greatest values. On rows.csv or count.txt it also runs the
query, and adds how much of those files it read.

Give a SOURCE and a PATH, or one path that lies in a mount.

` + seeMainHelp,
		Example: `  icebergfs explain ./sales where.date.ge.2026-08-20/where.id.gt.4900000
  icebergfs explain mnt/where.id.gt.4900000/count.txt
  icebergfs explain mnt/where.reigon.eq.eu      # fails: did you mean "region"?`,
		Args: argumentCount(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			show := func(funnel string, err error) error {
				_, writeErr := io.WriteString(command.OutOrStdout(), funnel)
				return errors.Join(err, writeErr)
			}
			if len(args) == 1 {
				if funnel, mounted, err := askMount(args[0]); mounted {
					return show(funnel, err)
				}
			}
			return flags.once(command, args, func(ctx context.Context, root vfs.Root) error {
				return show(explain.Path(ctx, root, append(args, "current")[1]))
			})
		},
	}
}
