//go:build unix

package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"icebergfs/fusefs"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/explain"
	"icebergfs/internal/process/mountpoint"
	"icebergfs/internal/vfs"
	"icebergfs/snapshotview"
)

// bytesPerInode gives inodes, of about 250 bytes each, a thirtieth of --max-memory.
const bytesPerInode = 8 << 10

// mountFlags are all that a daemon needs besides its source and its directory.
type mountFlags struct {
	Tree           *treeFlags
	Foreground     bool
	Path           string
	AllowOther     bool
	Refresh        time.Duration
	LogFile        string
	MetricsAddress string
}

func newMountCommand(tree *treeFlags) *cobra.Command {
	f := &mountFlags{Tree: tree}
	var options []string
	command := &cobra.Command{
		Use:   "mount SOURCE DIR",
		Short: "Show tables in a directory, for any program to read",
		Long: `Shows the tables of SOURCE in the empty directory DIR, read-only. The command
returns once they can be read, or fails with the reason. The mount stays in the
background and follows new commits, until "icebergfs unmount DIR".

Each table has a README.txt that lists what you can type. When a path fails, a
program gets only an error code: "icebergfs explain DIR/PATH" gives the reason, and
DIR/.icebergfs/errors.log has the latest failures.

--path saves typing, and is no access control. A filter in it keeps whole files,
which may hold other rows too, and raw/ still has the stored files with their
deleted rows. To share only some rows, copy them out with "icebergfs cp".

` + seeMainHelp,
		Example: `  mkdir -p mnt && icebergfs mount ./sales mnt
  ls mnt/partitions/
  cat mnt/changes/latest/summary.txt
  icebergfs unmount mnt

  # Only the files of one tag, at the top of the mount
  icebergfs mount ./sales mnt --path tags/audited`,
		Args: argumentCount(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if err := applyOptions(command.Flags(), options); err != nil {
				return err
			}
			return f.mount(command, args[0], args[1])
		},
	}
	set := command.Flags()
	set.BoolVarP(&f.Foreground, "foreground", "f", false, "stay in the foreground, and unmount on Ctrl-C")
	set.StringVar(&f.Path, "path", "", "show only the directory `PATH`; current or a branch\nthen stays at the commit that it has now")
	set.BoolVar(&f.AllowOther, "allow-other", false, "let every user in, which lends them your credentials")
	set.DurationVar(&f.Refresh, "refresh", 10*time.Second, "show a new commit within `DURATION`")
	set.StringVar(&f.LogFile, "log-file", "", "log to `FILE`, and not to the journal or, with -f,\nto standard error")
	set.StringVar(&f.MetricsAddress, "metrics-address", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	set.StringArrayVarP(&options, "options", "o", nil, "set flags from a `LIST`, as fstab writes them:\nallow_other,refresh=1m")
	return command
}

// mount decides which process serves.
func (f *mountFlags) mount(command *cobra.Command, source, dir string) error {
	ctx, stop := daemon.UntilStopped(command.Context())
	defer stop()
	switch inherited, err := daemon.Inherit(f); {
	case err != nil:
		return err
	case inherited:
		return f.serve(ctx, source, dir)
	case f.Refresh <= 0:
		return fault.Invalid("--refresh must be above zero, such as 10s")
	}
	if err := checkMountArguments(source, dir); err != nil {
		return err
	}
	cleared, err := mountpoint.Prepare(dir)
	if cleared {
		command.PrintErrf("icebergfs: cleared a dead mount from %s\n", dir)
	}
	switch args := []string{"mount", "--", source, dir}; {
	case err != nil:
		return err
	case !f.Foreground:
		return daemon.Background(ctx, args, f)
	case len(f.Tree.Properties) > 0: // to take them out of the process listing
		return daemon.Replace(args, f)
	}
	return f.serve(ctx, source, dir)
}

// serve runs a mount until it is unmounted or ctx ends.
func (f *mountFlags) serve(ctx context.Context, source, dir string) error {
	log, err := daemon.OpenLog(f.LogFile, !f.Foreground, f.Tree.logLevel(slog.LevelInfo))
	if err != nil {
		return err
	}
	defer log.Close()
	var metrics net.Listener
	if f.MetricsAddress != "" {
		if metrics, err = net.Listen("tcp", f.MetricsAddress); err != nil {
			return fmt.Errorf("--metrics-address: %w", err)
		}
		defer metrics.Close()
	}
	t, err := f.Tree.open(ctx, source, snapshotview.Options{Confined: f.AllowOther, Refresh: f.Refresh, Logger: log.Logger})
	if err != nil {
		return withHint(err, cmp.Or(subtreeHint("mount", source, dir), sqlNameHint(source)))
	}
	daemon.SpareThreads()
	server, err := f.attach(ctx, t, source, dir, log.Logger)
	if err != nil {
		t.Close()
		return err
	}
	if metrics != nil {
		go daemon.ServeMetrics(metrics, t.Counters, server.Counters)
	}
	ours := mountpoint.Device(dir)
	ended := make(chan struct{})
	go func() {
		server.Wait()
		close(ended)
	}()
	log.Info("mounted", "source", deviceName(source), "dir", dir, "pid", os.Getpid(), "version", version())
	defer log.Info("unmounted", "dir", dir)
	if err = daemon.Ready(!f.Foreground, log); err == nil {
		select {
		case <-ended:
			return t.Close()
		case <-ctx.Done():
		}
	}
	// A mount on /dev/fd/N is ended by the process that made it. And after a lazy
	// unmount, dir may already hold a new mount, which must be left alone.
	if mountpoint.IsDescriptor(dir) || mountpoint.Device(dir) != ours {
		return err
	}
	return errors.Join(err, shutDown(server, t, dir, log.Logger))
}

func (f *mountFlags) attach(ctx context.Context, t *tree, source, dir string, logger *slog.Logger) (*fusefs.Server, error) {
	// Mount walks the path too, but cannot be interrupted, and its error would get the hints for FUSE.
	if _, _, err := vfs.Walk(ctx, t.Root, f.Path); err != nil {
		return nil, fmt.Errorf("--path: %w", err)
	}
	server, err := fusefs.Mount(dir, vfs.NewFS(explain.Answering(t.Root)), fusefs.Options{
		Path:       f.Path,
		AllowOther: f.AllowOther,
		Name:       deviceName(source),
		MaxInodes:  int(max(f.Tree.MaxMemory/bytesPerInode, 1000)),
		Logger:     logger,
	})
	if err != nil && !errors.Is(err, fs.ErrInvalid) && !mountpoint.IsDescriptor(dir) {
		err = withHint(err, mountpoint.Remedy(dir, f.AllowOther))
	}
	return server, err
}

// shutDown leaves no dead mount behind, even if processes still use it. The tree
// is closed only where no request can be running.
func shutDown(server *fusefs.Server, t *tree, dir string, logger *slog.Logger) error {
	switch err := server.Unmount(); {
	case err == nil:
		return t.Close()
	case errors.Is(err, syscall.EBUSY):
		logger.Warn("the mount is busy, so its open files will fail", "dir", dir)
	}
	return mountpoint.Unmount(dir, true)
}

func newUnmountCommand() *cobra.Command {
	var lazy bool
	command := &cobra.Command{
		Use:     "unmount DIR",
		Aliases: []string{"umount"},
		Short:   "End a mount",
		Long: `Ends the mount in DIR, or clears one whose process has died. If programs are still
using the mount, it fails and names them.`,
		Example: `  icebergfs unmount mnt`,
		Args:    argumentCount(1, 1),
		RunE:    func(_ *cobra.Command, args []string) error { return mountpoint.Unmount(args[0], lazy) },
	}
	command.Flags().BoolVar(&lazy, "lazy", false, "free DIR now, and end the mount once no program uses it")
	return command
}

func tryMount() error {
	dir, err := os.MkdirTemp("", "icebergfs-check-")
	if err != nil {
		return err
	}
	defer os.Remove(dir)
	server, err := fusefs.Mount(dir, embed.FS{}, fusefs.Options{})
	if err != nil {
		return withHint(err, mountpoint.Remedy(dir, false))
	}
	return server.Unmount()
}

func isInMount(path string) bool {
	mount, _, _ := mountpoint.Find(path) // where mounts cannot be listed, no hint is given
	return mount != nil
}

// askMount explains a path that lies in a mount, and reports whether it does.
func askMount(path string) (funnel string, mounted bool, err error) {
	mount, rest, _ := mountpoint.Find(path) // where mounts cannot be listed, there are none to ask
	if mount == nil {
		return "", false, nil
	}
	funnel, err = explain.Ask(mount.Mountpoint, rest)
	return funnel, true, err
}
