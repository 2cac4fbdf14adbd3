package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/process/httpd"
)

// httpFlags are those of any command that listens. They are exported so that they can be handed on as JSON.
type httpFlags struct {
	Listen          string
	Keys            string
	TLSCert, TLSKey string
	Cleartext       bool
	AccessLog       string
}

func (f *httpFlags) add(set *pflag.FlagSet, listen string) {
	set.StringVar(&f.Listen, "listen", listen, "listen on `HOST:PORT`; port 0 takes a free one")
	set.StringVar(&f.Keys, "keys", "", "read several keys, each limited to some tables, from\nthe YAML in `FILE`")
	set.StringVar(&f.TLSCert, "tls-cert", "", "serve HTTPS with the PEM certificate in `FILE`")
	set.StringVar(&f.TLSKey, "tls-key", "", "read the certificate's private key from `FILE`")
	set.BoolVar(&f.Cleartext, "cleartext", false, "allow plain HTTP on an address that other machines\ncan reach")
	set.StringVar(&f.AccessLog, "access-log", "", "add a line of JSON for each request to `FILE`")
}

// address checks the flags, and returns where to listen. It binds nothing.
func (f *httpFlags) address() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", f.Listen)
	switch {
	case err != nil:
		return nil, fault.Invalid("--listen: %v; write HOST:PORT, such as 127.0.0.1:9300", err)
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

// host is as it was given.
func (f *httpFlags) host() string {
	host, _, _ := net.SplitHostPort(f.Listen) // address has checked it
	return host
}

// httpOptions follows the certificate until ctx ends. The caller must close the AccessLog.
func (f *httpFlags) httpOptions(ctx context.Context, memory byteSize, log *slog.Logger) (options httpd.Options, err error) {
	options = httpd.Options{Downloads: httpd.DownloadsWithin(int64(memory)), WritePatience: time.Minute, Logger: log}
	if f.TLSCert != "" {
		options.TLS, err = httpd.WatchCertificate(ctx, f.TLSCert, f.TLSKey, log)
	}
	if err == nil && f.AccessLog != "" {
		options.AccessLog, err = httpd.OpenAccessLog(f.AccessLog)
	}
	return options, err
}

// url is the address for clients: the host as it was given, or for all addresses this machine's name, if clients may use that.
func (f *httpFlags) url(bound *net.TCPAddr, byName bool) *url.URL {
	scheme, host := "http", f.host()
	if f.TLSCert != "" {
		scheme = "https"
	}
	if bound.IP.IsUnspecified() {
		host = "localhost"
		if name, err := os.Hostname(); err == nil && byName {
			host = name
		}
	}
	return &url.URL{Scheme: scheme, Host: net.JoinHostPort(host, strconv.Itoa(bound.Port))}
}

// hideProperties starts the command again with its flags handed on, to take the values of -p out of the process listing.
func hideProperties(command *cobra.Command, source string, flags any, tree *treeFlags) error {
	inherited, err := daemon.Inherit(flags)
	if err != nil || inherited || len(tree.Properties) == 0 {
		return err
	}
	if err := daemon.Replace([]string{command.Name(), "--", source}, flags); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// localDir is the source's place on this machine, if it has one that clients need not know.
func localDir(source string) string {
	if name := deviceName(source); filepath.IsAbs(name) && filepath.Dir(name) != name {
		return name
	}
	return ""
}
