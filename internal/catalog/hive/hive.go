// Package hive finds Iceberg tables in a Hive Metastore of version 2 to 4. It
// makes its few Thrift calls by hand, since the generated client would dwarf them.
package hive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage/login/kerberos"
)

// Field ids, from Hive's hive_metastore.thrift.
const (
	tableName       = 1
	tableParameters = 9
	tableViewText   = 10
	tableType       = 12

	noSuchDatabase = 1 // thrown by get_database
	noSuchTable    = 2 // thrown by get_table and get_table_req
)

const tablesPerCall = 100

// capabilities claims INSERT_ONLY_TABLES. Without it Hive 3 fails a whole batch that holds one.
var capabilities = args{[]int32{2}}

type registry struct{ client }

// Open reads the uri, which may list several metastores. It makes no request.
func Open(p settings.Properties, counters *metrics.Set) (catalog.Registry, error) {
	r := &registry{client{metrics: counters, service: cmp.Or(p["hive.kerberos-service-name"], "hive")}}
	if secured, err := p.Bool("hive.kerberos-authentication"); err != nil {
		return nil, err
	} else if secured {
		r.login = &kerberos.Login{Settings: kerberos.SettingsOf(p)}
	}
	for uri := range strings.SplitSeq(p["uri"], ",") {
		u, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" {
			return nil, fault.Invalid("a Hive Metastore's uri is thrift://host:port, or several with commas between")
		}
		r.addresses = append(r.addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9083")))
	}
	if p["ugi"] != "" && r.login == nil {
		userAndGroups := strings.Split(p["ugi"], ":")
		r.identity = args{userAndGroups[0], userAndGroups[1:]}
	}
	return r, nil
}

func (r *registry) Close() error {
	if r.login != nil {
		r.login.Close()
	}
	return nil
}

func (r *registry) List(ctx context.Context, namespace catalog.Name) ([]catalog.Entry, error) {
	var entries []catalog.Entry
	if len(namespace) == 0 {
		databases, err := r.names(ctx, "get_all_databases")
		for _, name := range databases {
			entries = append(entries, catalog.Entry{Name: name})
		}
		return entries, err
	}
	if err := r.CheckNamespace(ctx, namespace); err != nil { // a missing database lists as empty
		return nil, err
	}
	tables, err := r.names(ctx, "get_all_tables", namespace[0])
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(tables, tablesPerCall) {
		found, err := r.members(ctx, namespace[0], batch)
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

func (r *registry) names(ctx context.Context, method string, a ...any) ([]string, error) {
	reply, err := r.call(ctx, method, a...)
	var names []string
	for _, item := range field[[]any](reply, 0) {
		if name, ok := item.(string); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// members picks out the Iceberg tables and the views.
func (r *registry) members(ctx context.Context, database string, names []string) ([]catalog.Entry, error) {
	reply, err := r.call(ctx, "get_table_objects_by_name_req", args{database, names, capabilities})
	tables := field[[]any](field[record](reply, 0), 1)
	if errors.Is(err, errUnknownMethod) { // before Hive 2.3
		reply, err = r.call(ctx, "get_table_objects_by_name", database, names)
		tables = field[[]any](reply, 0)
	}
	if _, refused := errors.AsType[thrown](err); refused {
		return r.membersOneByOne(ctx, database, names)
	}
	var found []catalog.Entry
	for _, item := range tables {
		if table, _ := item.(record); isIceberg(table) || isView(table) {
			found = append(found, catalog.Entry{Name: field[string](table, tableName), IsTable: true, IsView: isView(table)})
		}
	}
	return found, err
}

// membersOneByOne keeps a table that the metastore will not describe from
// hiding the others. That table is listed, and gives the reason to whoever enters it.
func (r *registry) membersOneByOne(ctx context.Context, database string, names []string) ([]catalog.Entry, error) {
	var found []catalog.Entry
	for _, name := range names {
		_, err := r.Locate(ctx, catalog.Name{database, name})
		_, isView := errors.AsType[*catalog.ViewError](err)
		if _, refused := errors.AsType[thrown](err); err == nil || refused || isView {
			found = append(found, catalog.Entry{Name: name, IsTable: true, IsView: isView})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

func (r *registry) Locate(ctx context.Context, name catalog.Name) (string, error) {
	if len(name) != 2 {
		return "", catalog.NoSuch(name)
	}
	reply, err := r.call(ctx, "get_table_req", args{name[0], name[1], capabilities})
	table := field[record](field[record](reply, 0), 1)
	if errors.Is(err, errUnknownMethod) { // before Hive 2.3; Hive 4 in turn has no get_table
		reply, err = r.call(ctx, "get_table", name[0], name[1])
		table = field[record](reply, 0)
	}
	switch {
	case isThrown(err, noSuchTable):
		return "", catalog.NoSuch(name)
	case isView(table):
		return "", catalog.HiveView(name, field[string](table, tableViewText))
	case err == nil && !isIceberg(table):
		return "", fault.NotFound("%q is in the Hive Metastore, but is not an Iceberg table", name)
	}
	return parameter(table, "metadata_location"), err
}

func (r *registry) CheckNamespace(ctx context.Context, namespace catalog.Name) (err error) {
	switch len(namespace) {
	case 0:
		_, err = r.call(ctx, "get_all_databases")
		return err
	case 1:
		if _, err = r.call(ctx, "get_database", namespace[0]); !isThrown(err, noSuchDatabase) {
			return err
		}
	}
	return catalog.NoSuch(namespace)
}

func parameter(table record, key string) string {
	value, _ := field[map[string]any](table, tableParameters)[key].(string)
	return value
}

func isView(table record) bool { return catalog.IsHiveView(field[string](table, tableType)) }

func isIceberg(table record) bool {
	return strings.EqualFold(parameter(table, "table_type"), "iceberg")
}
