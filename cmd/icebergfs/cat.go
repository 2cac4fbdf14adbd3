package main

import (
	"context"
	"io"
	"math"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/vfs"
)

func newCatCommand(flags *treeFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "cat SOURCE PATH...",
		Short: "Print a table's rows or reports, with no mount",
		Long: `Prints the files that a mount of SOURCE would have at each PATH. A table's rows are
in rows.csv, rows.tsv and rows.jsonl. Put a filter, or a choice of columns, in front.

` + seeMainHelp,
		Example: `  icebergfs cat ./sales schema.txt history.tsv        # its columns, and its commits
  icebergfs cat ./sales where.id.gt.4000000/count.txt
  icebergfs cat ./sales where.region.eq.eu/select.id,amount/rows.csv > eu.csv
  icebergfs cat ./sales changes/latest/limit.5/rows.csv   # from the last commit`,
		Args: argumentCount(2, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error {
			return flags.once(command, args, func(ctx context.Context, root vfs.Root) error {
				out, stop := withProgress(command.OutOrStdout(), command.ErrOrStderr(), func() int64 { return root.Counters()["storage_bytes"] })
				defer stop()
				for _, path := range args[1:] {
					if err := cat(ctx, out, root, path); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}

func cat(ctx context.Context, out io.Writer, root vfs.Root, path string) error {
	node, _, err := vfs.Walk(ctx, root, path)
	if err != nil {
		return err
	} else if vfs.KindOf(node) == vfs.KindDir {
		return fault.Invalid("%q is a directory: list it with `icebergfs ls`, or name a file in it, such as a view's rows.csv", path)
	}
	return vfs.Write(ctx, out, node)
}
