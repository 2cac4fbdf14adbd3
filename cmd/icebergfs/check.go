package main

import (
	"github.com/spf13/cobra"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/process/check"
	"icebergfs/internal/process/daemon"
)

func newCheckCommand(flags *treeFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "check SOURCE",
		Short: "Find out why a source does not open or mount",
		Long: `Tries each thing that a mount of SOURCE needs, and prints a line for it: your
settings, the catalog, the login, a table, its storage, its manifests (its lists of
files), a data file, and FUSE. It stops at the first failure and says what to change.
It prints no secret. It opens one data file: "icebergfs verify" checks them all.

` + seeMainHelp,
		Example: `  icebergfs check ./sales`,
		Args:    argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return flags.uncached(func(options source.Options) error {
				return check.Run(command.Context(), command.OutOrStdout(), args[0], options, tryMount)
			})
		},
	}
}

// uncached gives the options that open a source with no disk cache, so that every file is really asked for.
func (f *treeFlags) uncached(do func(source.Options) error) error {
	properties, err := f.properties()
	if err != nil {
		return err
	}
	daemon.LimitMemory(int64(f.MaxMemory))
	memory, err := cache.New(cache.Options{MaxMemory: int64(f.MaxMemory), MaxDiskSize: int64(f.MaxCacheSize)})
	if err != nil {
		return err
	}
	defer memory.Close()
	return do(source.Options{Properties: properties, ConfigFile: f.Config, AllowPaths: f.AllowPaths, Cache: memo.Unseal(memory)})
}
