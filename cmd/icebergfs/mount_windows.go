package main

import (
	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
)

func newMountCommand(*treeFlags) *cobra.Command { return needsFUSE("mount") }
func newUnmountCommand() *cobra.Command         { return needsFUSE("unmount") }

func needsFUSE(name string) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error { return tryMount() }}
}

func tryMount() error {
	return fault.Unsupported("Windows has no FUSE; `icebergfs serve` shows the same tree as an S3 bucket")
}

func isInMount(string) bool { return false }

func askMount(string) (funnel string, mounted bool, err error) { return "", false, nil }
