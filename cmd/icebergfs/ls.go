package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/vfs"
)

func newLsCommand(flags *treeFlags) *cobra.Command {
	var long bool
	command := &cobra.Command{
		Use:   "ls [-l] SOURCE [PATH]",
		Short: "List a directory of a table, with no mount",
		Long: `Lists what a mount of SOURCE would have in the directory PATH, or at its top.
Names such as rows.csv and where.id.gt.4/ are never listed, but work when typed.

` + seeMainHelp,
		Example: `  icebergfs ls ./sales
  icebergfs ls -l ./sales where.date.eq.2026-08-25    # the files that can hold a match
  icebergfs ls ./sales as-of/2026-08-20/partitions    # Hive folders, as that day began`,
		Args: argumentCount(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			return flags.once(command, args, func(ctx context.Context, root vfs.Root) error {
				l := lister{bufio.NewWriterSize(command.OutOrStdout(), 64<<10), long}
				return errors.Join(l.list(ctx, root, append(args, ".")[1]), l.out.Flush())
			})
		},
	}
	command.Flags().BoolVarP(&long, "long", "l", false, "also show the type, size, time (UTC) and link target")
	return command
}

// A lister writes a line for each entry. Its writer keeps any error for Flush.
type lister struct {
	out  *bufio.Writer
	long bool
}

func (l lister) list(ctx context.Context, root vfs.Root, name string) error {
	node, _, err := vfs.Walk(ctx, root, name)
	if err != nil {
		return err
	}
	dir, ok := node.(vfs.Dir)
	if !ok {
		return l.line(ctx, path.Base(name), node)
	}
	listing, err := dir.List(ctx)
	if err != nil {
		return err
	}
	var firstFailure error // one broken table should not hide the rest of its namespace
	for i := range listing.Len() {
		entry, err := listing.Entry(ctx, i)
		if err != nil {
			return err
		}
		if l.long {
			node, err = dir.Lookup(ctx, entry.Name)
		}
		if err == nil {
			err = l.line(ctx, entry.Name, node)
		}
		if err != nil {
			fmt.Fprintf(l.out, "%-10s %12s %19s %s\n", "?", "?", "?", escape.Line(entry.Name))
			if firstFailure == nil {
				firstFailure = fmt.Errorf("%s: %w", entry.Name, err)
			}
		}
	}
	return firstFailure
}

func (l lister) line(ctx context.Context, name string, node vfs.Node) error {
	if l.long {
		attr, err := node.Attr(ctx)
		if err != nil {
			return err
		}
		mode := vfs.KindOf(node).Mode().String()
		if link, ok := node.(vfs.Link); ok {
			target, err := link.Target(ctx)
			if err != nil {
				return err
			}
			mode, name = "l"+mode[1:], name+" -> "+target
		}
		fmt.Fprintf(l.out, "%s %12d %s ", mode, attr.Size, attr.ModTime.UTC().Format(time.DateTime))
	}
	_, _ = l.out.WriteString(escape.Line(name))
	_ = l.out.WriteByte('\n')
	return nil
}
