package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/process/s3server"
	"icebergfs/snapshotview"
)

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// serveFlags are exported so that they can be handed on as JSON, as a mount's are.
type serveFlags struct {
	httpFlags
	Tree                    *treeFlags
	Bucket, Path            string
	KeyFile                 string
	Anonymous               bool
	Refresh, Hold           time.Duration
	LogFile, MetricsAddress string
	UntilStdinCloses        bool
}

func newServeCommand(tree *treeFlags) *cobra.Command {
	f := &serveFlags{Tree: tree}
	command := &cobra.Command{
		Use:   "serve SOURCE",
		Short: "Show tables as a read-only S3 bucket, with no mount",
		Long: `Shows the tables of SOURCE as one read-only S3 bucket, for when you cannot mount or
the reader is on another machine. What a mount has at DIR/PATH is at
s3://iceberg/PATH. It prints settings to paste into the AWS CLI, DuckDB, Polars and
pandas, and runs until Ctrl-C.

Clients need an access key, and whoever has it reads with your credentials. A new
key is made and printed at each start. To keep one, set ` + keys.IDVariable + `
and ` + keys.SecretVariable + `, in the environment or in --key-file.
For a team, --keys gives each key its own tables.

At first only this machine can connect. For others, give --listen an address that
they can reach, with --tls-cert and --tls-key.

` + seeMainHelp,
		Example: `  icebergfs serve ./sales

  # In another terminal, after pasting the two "export" lines that it printed
  aws s3 cp s3://iceberg/where.region.eq.eu/count.txt -
  aws s3 sync --delete s3://iceberg/where.date.eq.2026-08-25/parquet/ day/`,
		Args: argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := hideProperties(command, args[0], f, f.Tree); err != nil {
				return err
			}
			return f.run(command, args[0])
		},
	}
	set := command.Flags()
	f.add(set, "127.0.0.1:9300")
	set.StringVar(&f.Bucket, "bucket", "iceberg", "call the bucket `NAME`")
	set.StringVar(&f.Path, "path", "", "serve only the directory `PATH`; current or a branch\nthen stays at the commit that it has now")
	set.StringVar(&f.KeyFile, "key-file", "", "read the access key from `FILE`, which sets the two\nvariables above in lines of NAME=VALUE")
	set.BoolVar(&f.Anonymous, "anonymous", false, "ask for no key, which lends your credentials to\nwhoever can reach the port")
	set.DurationVar(&f.Refresh, "refresh", 10*time.Second, "show a new commit within `DURATION`")
	set.DurationVar(&f.Hold, "hold", time.Minute, "let a client pause for `DURATION` within one file, and\nstill get the commit that it began with")
	set.StringVar(&f.LogFile, "log-file", "", "log to `FILE`, and not to standard error")
	set.StringVar(&f.MetricsAddress, "metrics-address", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	set.BoolVar(&f.UntilStdinCloses, "until-stdin-closes", false, "serve a parent program, and end with it")
	set.Lookup("until-stdin-closes").Hidden = true
	return command
}

func (f *serveFlags) check() error {
	switch {
	case f.Refresh <= 0 || f.Hold <= 0:
		return fault.Invalid("--refresh and --hold must be above zero, such as 10s")
	case !bucketName.MatchString(f.Bucket):
		return fault.Invalid("--bucket: S3's clients want 3 to 63 small letters, digits, dots and dashes, and not %q", f.Bucket)
	case f.Keys != "" && f.Anonymous:
		return fault.Invalid("--keys and --anonymous contradict each other: a caller with no key would see every table")
	case f.Keys != "" && f.KeyFile != "":
		return fault.Invalid(`give --keys or --key-file, and not both; in --keys, a key with tables: ["**"] sees every table`)
	}
	return nil
}

// run tells a parent program what kind of failure it was, since an exit status cannot.
func (f *serveFlags) run(command *cobra.Command, source string) error {
	ctx, stop := daemon.UntilStopped(command.Context())
	defer stop()
	if !f.UntilStdinCloses {
		return f.serve(ctx, command, source)
	}
	go func() {
		_, _ = io.Copy(io.Discard, command.InOrStdin()) // a failure ends it just as well
		stop()
	}()
	err := f.serve(ctx, command, source)
	if err != nil {
		fmt.Fprintln(command.OutOrStdout(), "Errno", cmp.Or(s3server.Errno(err), "EIO"))
	}
	return err
}

func (f *serveFlags) serve(ctx context.Context, command *cobra.Command, source string) error {
	address, err := f.address()
	if err := cmp.Or(err, f.check()); err != nil {
		return err
	}
	log, err := daemon.OpenLog(f.LogFile, false, f.Tree.logLevel(slog.LevelInfo))
	if err != nil {
		return err
	}
	defer log.Close()
	options := s3server.Options{Bucket: f.Bucket, Path: f.Path, MainLink: "current", Anonymous: f.Anonymous, Host: f.host(), Hold: f.Hold}
	var shown keys.Key
	options.Keys, shown, err = f.ring(ctx, log.Logger)
	if err != nil {
		return err
	}
	options.HTTP, err = f.httpOptions(ctx, f.Tree.MaxMemory, log.Logger)
	if err != nil {
		return err
	}
	defer options.HTTP.AccessLog.Close()
	isPartial := f.Keys != "" || path.Clean(f.Path) != "."
	t, err := f.Tree.open(ctx, source, snapshotview.Options{Confined: true, Isolated: isPartial, Refresh: f.Refresh, Logger: log.Logger})
	if err != nil {
		return withHint(err, sourceHint(command, []string{source}))
	}
	defer t.Close()
	options.Cache, options.SourceDir = memo.Unseal(t.cache), localDir(source)
	server, err := s3server.New(ctx, t.Root, options)
	if err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	return f.listen(ctx, address, t, server, func(bound *net.TCPAddr) error {
		url := f.url(bound, !f.Anonymous || f.TLSCert != "")
		printSettings(command.OutOrStdout(), url, f.Bucket, shown)
		log.Info("serving", "source", deviceName(source), "url", url.String(), "bucket", f.Bucket, "pid", os.Getpid(), "version", version())
		return daemon.Ready(false, log)
	})
}

// listen serves until ctx ends, and calls ready once clients can connect.
func (f *serveFlags) listen(ctx context.Context, address *net.TCPAddr, t *tree, server *s3server.Server, ready func(*net.TCPAddr) error) error {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	if f.MetricsAddress != "" {
		metrics, err := net.Listen("tcp", f.MetricsAddress)
		if err != nil {
			return fmt.Errorf("--metrics-address: %w", err)
		}
		defer metrics.Close()
		go daemon.ServeMetrics(metrics, t.Counters, server.Counters)
	}
	if err := ready(listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	}
	return server.Serve(ctx, listener)
}
