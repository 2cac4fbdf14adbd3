package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"icebergfs/internal/tablegen/demo"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo DIR",
		Short: "Write a sample table to try things on",
		Long: `Writes a sample Iceberg table into DIR, which must be new or empty. It takes 46 MB,
and holds 5,000,000 sales that were committed daily from 2026-08-01 to 2026-08-25.
Its history has the tag "audited", the branch "staging", 100 deleted rows and a
renamed column. If DIR is that table already, nothing is written.`,
		Example: `  icebergfs demo ./sales
  icebergfs cat ./sales README.txt`,
		Args: argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := demo.Write(args[0]); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "The sample table is in %s. Try:\n  %s\n  mkdir -p mnt && %s\n",
				args[0], commandLine("cat", args[0], "README.txt"), commandLine("mount", args[0], "mnt"))
			return err
		},
	}
}
