package main

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/daemon"
	"icebergfs/internal/vfs"
	"icebergfs/snapshotview"
)

// treeFlags say how to open a source. Their fields are exported so that they
// can be handed to a daemon as JSON.
type treeFlags struct {
	Properties              []string
	Config                  string
	AllowPaths              []string
	ExactSizes, InertText   bool
	Cache                   string
	MaxMemory, MaxCacheSize byteSize
	Debug                   bool
}

func newTreeFlags(set *pflag.FlagSet) *treeFlags {
	f := &treeFlags{MaxMemory: 2 << 30, MaxCacheSize: 50 << 30}
	set.StringArrayVarP(&f.Properties, "property", "p", nil, "set a catalog or storage property under PyIceberg's\nname, as `KEY=VALUE`: -p s3.region=eu-west-1; may be\nrepeated")
	set.StringVar(&f.Config, "config", "", "read catalogs from `FILE`, and not .pyiceberg.yaml")
	set.StringArrayVar(&f.AllowPaths, "allow-path", nil, "let a remote or shared table read local files under\n`DIR`; may be repeated")
	set.BoolVar(&f.ExactSizes, "exact-sizes", false, "give data files their true sizes, with no padding;\nls -l must then open each one")
	set.BoolVar(&f.InertText, "inert-text", false, "put ' before a CSV or TSV cell that a spreadsheet\nwould run as a formula")
	set.StringVar(&f.Cache, "cache", "", "keep what was fetched and decoded in `DIR`, to speed\nup the next run")
	set.Var(&f.MaxMemory, "max-memory", "keep the whole process within `SIZE` of memory")
	set.Var(&f.MaxCacheSize, "max-cache-size", "give `SIZE` of disk to --cache, exports and parts")
	set.BoolVar(&f.Debug, "debug", false, "log every request that is answered")
	return f
}

func (f *treeFlags) logLevel(usual slog.Level) slog.Level {
	if f.Debug {
		return slog.LevelDebug
	}
	return usual
}

func (f *treeFlags) properties() (map[string]string, error) {
	properties := map[string]string{}
	for i, property := range f.Properties {
		key, value, ok := strings.Cut(property, "=")
		if !ok || key == "" {
			// The text is left out, since it may be a secret.
			return nil, fault.Invalid("-p number %d is not KEY=VALUE, as in -p s3.region=eu-west-1", i+1)
		}
		properties[key] = value
	}
	return properties, nil
}

// A tree is an open source and its cache.
type tree struct {
	vfs.Root
	files *snapshotview.FS
	cache *cache.Cache
}

func (t *tree) Close() error {
	return errors.Join(t.files.Close(), t.cache.Close())
}

// open completes options from the flags, and opens the source.
func (f *treeFlags) open(ctx context.Context, source string, options snapshotview.Options) (*tree, error) {
	options.ConfigFile, options.AllowPaths = f.Config, f.AllowPaths
	options.ExactSizes, options.InertText = f.ExactSizes, f.InertText
	var err error
	if options.Properties, err = f.properties(); err != nil {
		return nil, err
	}
	daemon.LimitMemory(int64(f.MaxMemory))
	options.Cache, err = cache.New(cache.Options{MaxMemory: int64(f.MaxMemory), Dir: f.Cache, MaxDiskSize: int64(f.MaxCacheSize), Logger: options.Logger})
	if err != nil {
		return nil, err
	}
	t := &tree{cache: options.Cache}
	if t.files, err = snapshotview.Open(ctx, source, options); err != nil {
		t.cache.Close()
		return nil, err
	}
	if t.Root, err = vfs.RootOf(t.files); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// once runs a command that opens the source in args[0], does one thing and exits.
func (f *treeFlags) once(command *cobra.Command, args []string, do func(context.Context, vfs.Root) error) error {
	t, err := f.open(command.Context(), args[0], snapshotview.Options{
		OneShot: true,
		Refresh: 24 * time.Hour, // all the paths of one command see the same commit
		Logger:  slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: f.logLevel(slog.LevelWarn)})),
	})
	if err != nil {
		return withHint(err, sourceHint(command, args))
	}
	defer t.Close()
	err = do(command.Context(), t.Root)
	return withHint(err, redirectionHint(command, args, err))
}

// deviceName is the source as mount, df and the log show it.
func deviceName(source string) string {
	if path, err := filepath.Abs(source); err == nil && exists(path) {
		return path
	}
	return source
}

// A byteSize is a flag such as 512M. Its units count in 1024s however they are spelled.
type byteSize int64

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	return strings.NewReplacer(".0 ", "", " ", "", "iB", "").Replace(humanize.IBytes(uint64(*s)))
}

func (s *byteSize) Set(text string) error {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "b"), "i")
	if strings.TrimRight(text, "kmgt") != text {
		text += "i"
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return errors.New("want a size such as 512M or 2G")
	}
	*s = byteSize(size)
	return nil
}
