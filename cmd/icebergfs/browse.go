package main

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/browse"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/keys"
	"icebergfs/snapshotview"
)

// browseFlags are exported so that they can be handed on as JSON, as a mount's are.
type browseFlags struct {
	httpFlags
	Tree    *treeFlags
	NoOpen  bool
	Refresh time.Duration
}

func newBrowseCommand(tree *treeFlags) *cobra.Command {
	f := &browseFlags{Tree: tree}
	command := &cobra.Command{
		Use:   "browse SOURCE",
		Short: "Look at tables in a web browser",
		Long: `Shows the tables of SOURCE as web pages: their rows, their history and their upkeep.
It prints an address, opens it, and runs until Ctrl-C. The address works once, and
another is then printed for the next browser.

At first only this machine can connect. For others, give --listen an address that
they can reach, with --keys, --tls-cert and --tls-key. People then sign in with a
key, and see only its tables.

` + seeMainHelp,
		Example: `  icebergfs browse ./sales`,
		Args:    argumentCount(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := hideProperties(command, args[0], f, f.Tree); err != nil {
				return err
			}
			return f.run(command, args[0])
		},
	}
	set := command.Flags()
	f.add(set, "127.0.0.1:0")
	set.BoolVar(&f.NoOpen, "no-open", false, "only print the address, and start no browser")
	set.DurationVar(&f.Refresh, "refresh", 10*time.Second, "show a new commit within `DURATION`")
	return command
}

func (f *browseFlags) check() (*net.TCPAddr, error) {
	if address, err := net.ResolveTCPAddr("tcp", f.Listen); err == nil && !address.IP.IsLoopback() && f.Keys == "" {
		return nil, fault.Invalid("%s is not a loopback address, so it needs --keys for people to sign in with", f.Listen)
	} else if f.Refresh <= 0 {
		return nil, fault.Invalid("--refresh must be above zero, such as 10s")
	}
	return f.address()
}

func (f *browseFlags) run(command *cobra.Command, source string) error {
	address, err := f.check()
	if err != nil {
		return err
	}
	ctx, stop := daemon.UntilStopped(command.Context())
	defer stop()
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: f.Tree.logLevel(slog.LevelInfo)}))
	options := browse.Options{Source: f.describe(source)}
	options.HTTP, err = f.httpOptions(ctx, f.Tree.MaxMemory, log)
	if err != nil {
		return err
	}
	defer options.HTTP.AccessLog.Close()
	if f.Keys != "" {
		options.Keys, err = keys.Watch(ctx, f.Keys, log)
		if err != nil {
			return err
		}
	}
	t, err := f.Tree.open(ctx, source, snapshotview.Options{Confined: true, Isolated: f.Keys != "", Refresh: f.Refresh, Logger: log})
	if err != nil {
		return withHint(err, sourceHint(command, []string{source}))
	}
	defer t.Close()
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	home := f.url(listener.Addr().(*net.TCPAddr), true)
	options.Host, options.Invite = home.Hostname(), f.inviter(command.OutOrStdout(), *home, log)
	if f.Keys != "" {
		options.Invite("")
	}
	return browse.New(t.Root, options).Serve(ctx, listener)
}

// inviter prints an address for each token, and opens the first.
func (f *browseFlags) inviter(out io.Writer, address url.URL, log *slog.Logger) func(token string) {
	isFirst := true
	return func(token string) {
		address.Path = "/"
		if token != "" {
			address.RawQuery = "token=" + token
		}
		if !isFirst {
			fmt.Fprintf(out, "A browser has signed in. For another, open %s\n", &address)
			return
		}
		isFirst = false
		fmt.Fprintf(out, "Open %s\n", &address)
		if target := address.String(); !f.NoOpen {
			go func() {
				if err := browser.OpenURL(target); err != nil {
					log.Warn("no browser could be started, so open the address yourself", "error", err)
				}
			}()
		}
	}
}

// describe tells people who sign in with a key nothing of this machine's files.
func (f *browseFlags) describe(source string) browse.Source {
	name := deviceName(source)
	s := browse.Source{Title: strings.TrimSuffix(path.Base(filepath.ToSlash(name)), ":"), Name: name}
	if _, table, ok := strings.Cut(s.Title, ":"); ok {
		s.Title = table
	}
	if f.Keys != "" {
		if s.HiddenDir = localDir(source); s.HiddenDir != "" {
			s.Name = "SOURCE"
		}
		return s
	}
	s.Config = f.Tree.Config
	if s.Config != "" {
		s.Config = deviceName(s.Config)
	}
	for _, dir := range f.Tree.AllowPaths {
		s.AllowPaths = append(s.AllowPaths, deviceName(dir))
	}
	return s
}
