package main

import (
	"github.com/spf13/cobra"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/process/check"
)

func newCheckCommand(flags *treeFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "check SOURCE",
		Short: "Find out why a source does not open or mount",
		Long: `Tries each thing that a mount of SOURCE needs, and prints a line for it: your
settings, the catalog, the login, a table, its storage, its manifests (its lists of
files), a data file, and FUSE. It stops at the first failure and says what to change.
It prints no secret.

` + seeMainHelp,
		Example: `  icebergfs check ./sales`,
		Args:    argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			properties, err := flags.properties()
			if err != nil {
				return err
			}
			// With no disk cache, so that every file is really asked for.
			memory, err := cache.New(cache.Options{MaxMemory: int64(flags.MaxMemory)})
			if err != nil {
				return err
			}
			defer memory.Close()
			options := source.Options{Properties: properties, ConfigFile: flags.Config, AllowPaths: flags.AllowPaths, Cache: memo.Unseal(memory)}
			return check.Run(command.Context(), command.OutOrStdout(), args[0], options, tryMount)
		},
	}
}
