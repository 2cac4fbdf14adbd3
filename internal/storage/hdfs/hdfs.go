// Package hdfs is the remote.Backend for HDFS. It is set up by PyIceberg's
// properties and by the site files in HADOOP_CONF_DIR.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/retry"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/login/kerberos"
	"icebergfs/internal/storage/remote"
)

// Clients holds the connections that tables share. The zero Clients is ready for use.
type Clients struct {
	mu       sync.Mutex
	conf     hadoopconf.HadoopConf
	clusters map[identity]*cluster
}

// An identity is a cluster's NameNodes, and who we are to them.
type identity struct {
	nameNodes, user string
	kerberos        kerberos.Settings // zero for a cluster without it
}

// Backend returns the backend of one table.
func (cs *Clients) Backend(access storage.Access) remote.Backend {
	return &backend{cs, access}
}

// Close drops the idle connections.
func (cs *Clients) Close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.clusters {
		c.close()
	}
}

func (cs *Clients) cluster(access storage.Access, authority string) (_ *cluster, err error) {
	properties, own := access.Properties, access.UserProperties()
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.conf == nil {
		if cs.conf, err = loadConfig(); err != nil {
			return nil, err
		}
		cs.clusters = map[identity]*cluster{}
	}
	addresses, err := nameNodes(cs.conf, properties, authority)
	if err != nil {
		return nil, err
	}
	key := identity{nameNodes: strings.Join(addresses, ",")}
	if usesKerberos(cs.conf, own) {
		key.kerberos = kerberos.SettingsOf(own) // a catalog has no say in which local files are read
	} else if key.user, err = userName(properties); err != nil {
		return nil, err
	}
	if cs.clusters[key] == nil {
		c := &cluster{name: key.nameNodes, options: hdfs.ClientOptionsFromConf(cs.conf)}
		c.options.Addresses, c.options.User = addresses, key.user
		if key.user == "" {
			c.login = &kerberos.Login{Settings: key.kerberos}
			c.options.KerberosServicePrincipleName = cmp.Or(c.options.KerberosServicePrincipleName, "hdfs/_HOST")
		}
		cs.clusters[key] = c
	}
	return cs.clusters[key], nil
}

type backend struct {
	clients *Clients
	access  storage.Access
}

func (b *backend) locate(uri string) (*cluster, string, error) {
	authority, path := split(uri)
	c, err := b.clients.cluster(b.access, authority)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", storage.Redact(uri), err)
	}
	return c, path, nil
}

func (b *backend) Key(_ context.Context, uri string) (string, error) {
	c, path, err := b.locate(uri)
	if err != nil {
		return "", err
	}
	return "hdfs " + c.name + " " + path, nil
}

func (b *backend) Describe(_ context.Context, uri string) (string, error) {
	c, _, err := b.locate(uri)
	switch {
	case err != nil:
		return "", err
	case c.login != nil:
		return fmt.Sprintf("HDFS at %s, with %s", c.name, c.login.Settings), nil
	}
	return fmt.Sprintf("HDFS at %s, as the user %s", c.name, c.options.User), nil
}

// open opens a file or a directory on a session of its own, since the library's
// readers cannot be shared.
func (b *backend) open(ctx context.Context, uri string) (*reader, error) {
	c, path, err := b.locate(uri)
	if err != nil {
		return nil, err
	}
	s, err := c.acquire(ctx)
	if err != nil {
		return nil, c.explainConnect(uri, err)
	}
	file, err := s.Open(path)
	if err != nil {
		s.release(errors.Is(err, fs.ErrNotExist))
		return nil, explain(uri, s.User(), err)
	}
	return &reader{uri: uri, file: file, session: s}, nil
}

func (b *backend) Get(ctx context.Context, request remote.Request) (*remote.Response, error) {
	r, err := b.open(ctx, request.URI)
	if err != nil {
		return nil, err
	}
	info := r.file.Stat()
	status := info.Sys().(*hdfs.FileStatus)
	response := &remote.Response{
		Body: r, Size: info.Size(), ModTime: info.ModTime(),
		Version: fmt.Sprint(status.GetFileId(), status.GetModificationTime()),
	}
	response.Start, response.End = request.Span(response.Size)
	switch {
	case info.IsDir():
		err = fault.Corrupt("%s: not a regular file", request.URI)
	case status.GetEcPolicy() != nil:
		err = fault.Unsupported("%s: the file is erasure coded, and only replicated files can be read", request.URI)
	default:
		err = request.Check(response)
	}
	if err == nil {
		_, err = r.file.Seek(response.Start, io.SeekStart)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.left = response.End - response.Start
	return response, nil
}

func (b *backend) Stat(ctx context.Context, uri string) (storage.Entry, error) {
	r, err := b.open(ctx, uri)
	if err != nil {
		return storage.Entry{}, err
	}
	defer r.Close()
	return entry(r.file.Stat()), nil
}

// List gives a directory in one page: the library cannot go on from a name.
func (b *backend) List(ctx context.Context, listing remote.Listing) ([]storage.Entry, string, error) {
	uri := listing.URI
	r, err := b.open(ctx, uri)
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	if !r.file.Stat().IsDir() {
		return nil, "", fault.NotFound("%s: not a directory", uri)
	}
	infos, err := r.file.Readdir(0)
	if err != nil {
		r.failed = true
		return nil, "", explain(uri, r.session.User(), err)
	}
	entries := make([]storage.Entry, len(infos))
	for i, info := range infos {
		entries[i] = entry(info)
	}
	return entries, "", nil
}

func entry(info fs.FileInfo) storage.Entry {
	return storage.Entry{Name: info.Name(), IsDir: info.IsDir(), Size: info.Size(), ModTime: info.ModTime()}
}

func (c *cluster) explainConnect(uri string, err error) error {
	switch text := err.Error(); {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrInvalid), errors.Is(err, errors.ErrUnsupported), errors.Is(err, fault.ErrTransient):
		return fmt.Errorf("%s: %w", uri, err) // the login has said why
	case c.login != nil && (strings.Contains(text, "sasl") || strings.Contains(text, "SASL") || strings.Contains(text, "kerberos")):
		return fault.Denied("%s: the NameNode refused %s: check dfs.namenode.kerberos.principal and this machine's clock (%v)", uri, c.login.Settings, err)
	}
	return retry.Unreachable{Cause: fmt.Errorf("%s: cannot reach the NameNode; for a name service, set HADOOP_CONF_DIR (%w)", uri, err)}
}

func explain(uri, user string, err error) error {
	refusal, refused := errors.AsType[interface {
		error
		hdfs.Error
	}](err)
	var exception string
	if refused {
		exception = refusal.Exception()[strings.LastIndexByte(refusal.Exception(), '.')+1:]
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || exception == "FileNotFoundException":
		return fault.NotFound("%s: no such file or directory", uri)
	case errors.Is(err, fs.ErrPermission) || exception == "AccessControlException":
		return fault.Denied("%s: HDFS refuses the user %s (hdfs.user sets another; for a cluster with Kerberos, set HADOOP_CONF_DIR)", uri, user)
	case errors.Is(err, fs.ErrInvalid) || exception == "InvalidPathException":
		return fault.NotFound("%s: not a valid path in HDFS", uri)
	case strings.Contains(err.Error(), "unexpected sequence number"): // how the library reports a refused handshake
		return fault.Denied("%s: the NameNode refused the connection; if it asks for Kerberos, set HADOOP_CONF_DIR to its configuration", uri)
	case refused:
		reason, _, _ := strings.Cut(refusal.Message(), "\n") // a Java stack follows
		return fault.Transient("%s: %s: %s", uri, exception, reason)
	}
	return fault.Transient("%s: %v", uri, err)
}

// A reader is the body of a response.
type reader struct {
	uri     string
	file    *hdfs.FileReader
	session *session
	left    int64
	failed  bool
}

func (r *reader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.file.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	if err != nil {
		r.failed = true
		err = explain(r.uri, r.session.User(), err)
	}
	return n, err
}

func (r *reader) Close() error {
	if r.session != nil {
		r.file.Close()
		r.session.release(!r.failed)
		r.session, r.left = nil, 0
	}
	return nil
}
