package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/s3server"
	"icebergfs/snapshotview"
)

// bytesPerConnection keeps the buffers of all connections to a sixteenth of --max-memory.
const bytesPerConnection = 4 << 20

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// serveFlags are exported so that they can be handed on as JSON, as a mount's are.
type serveFlags struct {
	Tree                    *treeFlags
	Listen, Bucket, Path    string
	KeyFile                 string
	Anonymous               bool
	TLSCert, TLSKey         string
	Cleartext               bool
	Refresh, Hold           time.Duration
	LogFile, MetricsAddress string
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
key is made and printed at each start. To keep one, set ` + keyIDVariable + `
and ` + secretVariable + `, in the environment or in --key-file.

At first only this machine can connect. For others, give --listen an address that
they can reach, with --tls-cert and --tls-key.

` + seeMainHelp,
		Example: `  icebergfs serve ./sales

  # In another terminal, after pasting the two "export" lines that it printed
  aws s3 cp s3://iceberg/where.region.eq.eu/count.txt -
  aws s3 sync --delete s3://iceberg/where.date.eq.2026-08-25/parquet/ day/`,
		Args: argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			inherited, err := daemon.Inherit(f)
			if err != nil {
				return err
			}
			if !inherited && len(f.Tree.Properties) > 0 { // to take them out of the process listing
				if err := daemon.Replace([]string{"serve", "--", args[0]}, f); !errors.Is(err, errors.ErrUnsupported) {
					return err
				}
			}
			return f.serve(command, args[0])
		},
	}
	set := command.Flags()
	set.StringVar(&f.Listen, "listen", "127.0.0.1:9300", "listen on `HOST:PORT`; port 0 takes a free one")
	set.StringVar(&f.Bucket, "bucket", "iceberg", "call the bucket `NAME`")
	set.StringVar(&f.Path, "path", "", "serve only the directory `PATH`; current or a branch\nthen stays at the commit that it has now")
	set.StringVar(&f.KeyFile, "key-file", "", "read the access key from `FILE`, which sets the two\nvariables above in lines of NAME=VALUE")
	set.BoolVar(&f.Anonymous, "anonymous", false, "ask for no key, which lends your credentials to\nwhoever can reach the port")
	set.StringVar(&f.TLSCert, "tls-cert", "", "serve HTTPS with the PEM certificate in `FILE`")
	set.StringVar(&f.TLSKey, "tls-key", "", "read the certificate's private key from `FILE`")
	set.BoolVar(&f.Cleartext, "cleartext", false, "allow plain HTTP on an address that other machines\ncan reach")
	set.DurationVar(&f.Refresh, "refresh", 10*time.Second, "show a new commit within `DURATION`")
	set.DurationVar(&f.Hold, "hold", time.Minute, "let a client pause for `DURATION` within one file, and\nstill get the commit that it began with")
	set.StringVar(&f.LogFile, "log-file", "", "log to `FILE`, and not to standard error")
	set.StringVar(&f.MetricsAddress, "metrics-address", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	return command
}

// address checks the flags, and returns where to listen. It binds nothing.
func (f *serveFlags) address() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", f.Listen)
	switch {
	case err != nil:
		return nil, fault.Invalid("--listen: %v; write HOST:PORT, such as 127.0.0.1:9300", err)
	case f.Refresh <= 0 || f.Hold <= 0:
		return nil, fault.Invalid("--refresh and --hold must be above zero, such as 10s")
	case !bucketName.MatchString(f.Bucket):
		return nil, fault.Invalid("--bucket: S3's clients want 3 to 63 small letters, digits, dots and dashes, and not %q", f.Bucket)
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return nil, fault.Invalid("--tls-cert and --tls-key go together")
	case f.TLSCert != "" && f.Cleartext:
		return nil, fault.Invalid("--cleartext and --tls-cert contradict each other")
	case !address.IP.IsLoopback() && f.TLSCert == "" && !f.Cleartext:
		return nil, fault.Invalid("%s is not a loopback address, so rows would cross the network in the clear; "+
			"give --tls-cert and --tls-key, or --cleartext to accept that", f.Listen)
	}
	return address, nil
}

// options returns all that does not depend on the tree.
func (f *serveFlags) options() (options s3server.Options, keyIsNew bool, err error) {
	options = s3server.Options{
		Bucket: f.Bucket, Path: f.Path, MainLink: "current", Anonymous: f.Anonymous, Hold: f.Hold,
		MaxConnections: int(min(max(f.Tree.MaxMemory/bytesPerConnection, 64), 4096)), WritePatience: time.Minute,
	}
	options.Host, _, _ = net.SplitHostPort(f.Listen) // address has checked it
	if f.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return options, false, fault.Invalid("--tls-cert and --tls-key: %v", err)
		}
		options.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	options.Key, err = givenKey(f.KeyFile)
	if keyIsNew = options.Key.Secret == "" && !f.Anonymous; keyIsNew {
		options.Key = newKey()
	}
	return options, keyIsNew, err
}

func (f *serveFlags) serve(command *cobra.Command, source string) error {
	address, err := f.address()
	if err != nil {
		return err
	}
	options, keyIsNew, err := f.options()
	if err != nil {
		return err
	}
	log, err := daemon.OpenLog(f.LogFile, false, f.Tree.logLevel(slog.LevelInfo))
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, stop := daemon.UntilStopped(command.Context())
	defer stop()
	t, err := f.Tree.open(ctx, source, snapshotview.Options{Confined: true, Refresh: f.Refresh, Logger: log.Logger})
	if err != nil {
		return withHint(err, sourceHint(command, []string{source}))
	}
	defer t.Close()
	options.Cache, options.Logger = memo.Unseal(t.cache), log.Logger
	server, err := s3server.New(ctx, t.Root, options)
	if err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	return f.listen(ctx, address, t, server, func(bound *net.TCPAddr) error {
		url := endpointURL(options, bound)
		printSettings(command.OutOrStdout(), url, options, keyIsNew)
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
