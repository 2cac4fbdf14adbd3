// Package sqldb finds tables in the SQLite or PostgreSQL database of
// PyIceberg's SqlCatalog or Java's JdbcCatalog.
package sqldb

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
)

const queryTimeout = 30 * time.Second

type registry struct {
	db      *sql.DB
	where   string // the database, for messages
	name    string // its rows' catalog_name
	metrics *metrics.Set
}

// Open connects to the database in the uri property. One database holds many
// catalogs, so a name that it has no rows for, while it has others, is an error.
func Open(ctx context.Context, name string, p settings.Properties, counters *metrics.Set) (catalog.Registry, error) {
	db, where, err := connect(p)
	if err != nil {
		return nil, err
	}
	r := &registry{db, where, name, counters}
	rows, err := r.query(ctx, `SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties ORDER BY 1`)
	var names []string
	for _, row := range rows {
		names = append(names, row["catalog_name"])
	}
	if err == nil && len(names) > 0 && !slices.Contains(names, name) {
		err = fault.NotFound("%s has no catalog named %q, only %q: the name before the colon must be the writer's own", where, name, names)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return r, nil
}

func (r *registry) Close() error { return r.db.Close() }

func (r *registry) List(ctx context.Context, namespace catalog.Name) ([]catalog.Entry, error) {
	entries, err := r.namespacesIn(ctx, namespace)
	if err != nil {
		return nil, err
	}
	rows, err := r.query(ctx, `SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2`, r.name, namespace.String())
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		entries = append(entries, catalog.Entry{Name: row["table_name"], IsTable: true, IsView: isView(row)})
	}
	return entries, nil
}

func (r *registry) Locate(ctx context.Context, table catalog.Name) (string, error) {
	namespace, name := table[:len(table)-1], table[len(table)-1]
	if slices.ContainsFunc(namespace, func(level string) bool { return strings.Contains(level, ".") }) {
		return "", catalog.NoSuch(table) // levels are stored joined by dots
	}
	rows, err := r.query(ctx, `SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3`, r.name, namespace.String(), name)
	if err != nil {
		return "", err
	}
	if len(rows) == 0 {
		return "", catalog.NoSuch(table)
	}
	if isView(rows[0]) {
		return "", &catalog.ViewError{Name: table.String(), MetadataLocation: rows[0]["metadata_location"]}
	}
	return rows[0]["metadata_location"], nil
}

// isView reads a column that Java's first layout lacks, and gains with NULLs
// when upgraded, which is why queries select every column.
func isView(row map[string]string) bool { return row["iceberg_type"] == "VIEW" }

func (r *registry) CheckNamespace(ctx context.Context, namespace catalog.Name) error {
	_, err := r.namespacesIn(ctx, namespace)
	return err
}

// namespacesIn reads both tables, as Spark makes tables in namespaces that have
// no row. It matches in Go, since LIKE takes _ for any character.
func (r *registry) namespacesIn(ctx context.Context, parent catalog.Name) ([]catalog.Entry, error) {
	rows, err := r.query(ctx, `SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1
		UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1`, r.name)
	if err != nil {
		return nil, err
	}
	var entries []catalog.Entry
	exists := len(parent) == 0
	for _, row := range rows {
		namespace := catalog.Name(strings.Split(row["namespace"], "."))
		if child, ok := catalog.Child(parent, namespace); ok {
			entries = append(entries, child)
		}
		exists = exists || slices.Equal(namespace, parent)
	}
	if !exists && len(entries) == 0 {
		return nil, catalog.NoSuch(parent)
	}
	return entries, nil
}

// query returns rows by lower-case column name, with NULL as "".
func (r *registry) query(ctx context.Context, query string, args ...any) ([]map[string]string, error) {
	r.metrics.Counter(metrics.CatalogRequests).Add(1)
	bounded, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	result, err := readRows(r.db.QueryContext(bounded, query, args...))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, describe(r.where, err)
	}
	return result, nil
}

func readRows(rows *sql.Rows, err error) ([]map[string]string, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var result []map[string]string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make(map[string]string, len(columns))
		for i, column := range columns {
			row[strings.ToLower(column)] = values[i].String
		}
		result = append(result, row)
	}
	return result, rows.Err()
}
