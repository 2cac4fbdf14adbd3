package grammar

import "icebergfs/internal/base/fault"

// Names is the table of names. A table lists its own in this order, and README.txt and --help follow it too.
var Names = []*Name{
	{Spellings: "README.txt", In: InTable, Listed: true},
	{Spellings: "current/", In: InTable, Listed: true, Topic: Views, Basic: true, Help: "Parquet files of its rows, with deletes applied", Example: "current/"},
	{Spellings: "partitions/", In: InTable, Listed: true},
	{Spellings: "about/", In: InTable, Listed: true, Topic: WholeTable, Help: "the columns, the row count, the first rows", Example: "about/preview.csv"},
	{Spellings: "snapshots/<id>/", In: InTable, Listed: true, Topic: Views, Help: "each snapshot, under a name that never moves", Example: "snapshots/"},
	{Spellings: "branches/<name>/ tags/<name>/", In: InTable, Listed: true, Topic: Views, Basic: true, Help: "the table at a branch or a tag", Example: "tags/audited/"},
	{Spellings: "as-of/<time>/", In: InTable, Listed: true, Topic: Views, Basic: true, Help: "the table at a time", Example: "as-of/2026-08-20/"},
	{Spellings: "diff/<a>..<b>/", In: InTable, Listed: true, Topic: WholeTable, Help: "the files that changed, in added/ and removed/", Example: "diff/latest/added/"},
	{Spellings: "appended/<a>..<b>/", In: InTable, Listed: true, Topic: WholeTable, Help: "the files appended after a, up to b", Example: "appended/audited^..audited/"},
	{Spellings: "changes/<a>..<b>/", In: InTable, Listed: true, Topic: WholeTable, Basic: true, Help: "the rows that changed", Example: "changes/latest/rows.csv"},
	{Spellings: "history.tsv metadata.json", In: InTable, Listed: true, Topic: WholeTable, Help: "every commit; Iceberg's own description", Example: "history.tsv"},
	{Spellings: "health.txt health.json", In: InTable, Topic: WholeTable, Help: "what makes the table slow", Example: "health.txt"},
	{Spellings: "storage.txt storage.json", In: InTable, Topic: WholeTable, Help: "what takes space", Example: "storage.txt"},
	{Spellings: "unreferenced.tsv", In: InTable, Topic: WholeTable, Help: "stored files that nothing names", Example: "unreferenced.tsv"},
	{Spellings: "retained/", In: InTable, Topic: WholeTable, Help: "the stored files of every snapshot", Example: "retained/where.id.eq.1/"},

	{
		Spellings: "where.<column>.<op>.<value>/", In: InView | InChanges, Honours: anyMode &^ Limit, Refusal: errLimitIsLast, narrow: where,
		Topic: Narrowing, Basic: true, Help: "a filter: only the files that can hold a match", Example: "where.id.gt.4/",
	},
	{
		Spellings: "where=<predicate>/", In: InView | InChanges, Honours: anyMode &^ Limit, Refusal: errLimitIsLast, narrow: where,
		Topic: Narrowing, Help: "the same in SQL, which also has OR", Example: "where=id>4/",
	},
	{
		Spellings: "select.<a,b>/ except.<a,b>/", AlsoEquals: true, In: InView | InChanges, Honours: anyMode, narrow: chooseColumns,
		Topic: Narrowing, Basic: true, Help: "fewer columns, in rows and parts", Example: "select.id,amount/rows.csv",
	},
	{
		Spellings: "limit.<n>/", AlsoEquals: true, In: InView | InChanges, Honours: anyMode &^ Parts, Refusal: errLimitedParts, narrow: limit,
		Topic: Narrowing, Help: "the first n rows", Example: "limit.10/rows.csv",
	},
	{
		Spellings: "shard.<i>-of-<n>/", AlsoEquals: true, In: InView, Honours: anyMode &^ Limit, Refusal: errLimitIsLast, narrow: shard,
		Topic: Narrowing, Help: "one of n workers' share of the files", Example: "shard.0-of-2/",
	},
	{
		Spellings: "sample.<column>.<from>-<to>/", In: InView | InChanges, Honours: anyMode &^ Limit, Refusal: errLimitIsLast, narrow: sample,
		Topic: Narrowing, Help: "those hundredths of the rows, in rows and parts", Example: "sample.id.0-10/rows.csv",
	},

	{
		Spellings: "rows.csv rows.tsv rows.jsonl", In: InView | InChanges, Honours: anyMode &^ layout, Ignores: layout,
		Topic: ExactRows, Basic: true, Help: "exactly the matching rows, as a stream", Example: "where.region.eq.eu/rows.csv",
	},
	{
		Spellings: "export.csv export.tsv export.jsonl export.csv.gz export.parquet", In: InView | InChanges, Honours: anyMode &^ layout, Ignores: layout,
		Topic: ExactRows, Help: "as one file with a size, for any program", Example: "export.parquet",
	},
	{
		Spellings: "parquet/ csv/ csv.gz/ jsonl/", In: InView, Honours: files | Select | Sample | Raw, Ignores: Folders, Refusal: errNoParts, narrow: parts,
		Topic: ExactRows, Basic: true, Help: "parts: exactly those rows, as many files", Example: "where.region.eq.eu/parquet/",
	},
	{
		Spellings: "count.txt", In: InView | InChanges, Honours: anyMode &^ layout, Ignores: layout,
		Topic: ExactRows, Basic: true, Help: "how many rows match", Example: "count.txt",
	},

	{
		Spellings: "partitions/ by.<field>/", AlsoEquals: true, In: InView, Honours: anyMode &^ Limit, Refusal: errLimitIsLast,
		ForChanges: "by-commit/ gives them commit by commit, and diff/ has the files",
		Topic:      OtherShapes, Basic: true, Help: "the files in Hive folders, as field=value/", Example: "partitions/",
	},
	{
		Spellings: "raw/", In: InView, Honours: anyMode &^ Raw, Refusal: always(NoSuchName("raw")), narrow: raw,
		Topic: OtherShapes, Help: "as stored, with no deletes applied", Example: "raw/",
	},
	{Spellings: "backup/", In: InView, Refusal: ErrPartialBackup, Topic: OtherShapes, Help: "an Iceberg table of just this snapshot", Example: "backup/"},

	{
		Spellings: "schema.txt", In: InView, Honours: Select | AllSnapshots, Ignores: anyMode &^ (Select | AllSnapshots), ForChanges: "schema.sql has their columns",
		Topic: Reports, Help: "its columns and partition specs", Example: "schema.txt",
	},
	{
		Spellings: "schema.sql", In: InView | InChanges, Honours: Select | AllSnapshots, Ignores: anyMode &^ (Select | AllSnapshots),
		Topic: Reports, Help: "a CREATE TABLE statement for rows.csv", Example: "schema.sql",
	},
	{
		Spellings: "plan.txt plan.json", In: InView, Honours: files, Ignores: anyMode &^ files, ForChanges: "`icebergfs explain` on this directory shows what they read",
		Topic: Reports, Help: "which files a filter left out, and why", Example: "where.id.gt.4/plan.txt",
	},
	{
		Spellings: "snapshot.txt log.tsv", In: InView, Honours: AllSnapshots, Ignores: anyMode &^ AllSnapshots,
		ForChanges: "`realpath` of this directory gives the two snapshots, and by-commit/ the commits between them",
		Topic:      Reports, Help: "its commit; the commits that led to it", Example: "log.tsv",
	},
	{
		Spellings: "files.txt", In: InView, Honours: listable, Refusal: errOnlyRows,
		Topic: Reports, Help: "the paths of its files, for a program", Example: "files.txt",
	},
	{
		Spellings: "files.jsonl", In: InView, Honours: files | Parts, Ignores: Select | Limit | Raw | Folders,
		Topic: Reports, Help: "each file's partition, rows and deletes", Example: "files.jsonl",
	},
	{
		Spellings: "partitions.tsv manifests.tsv", In: InView, Honours: files, Ignores: anyMode &^ files,
		Topic: Reports, Help: "files, rows and bytes in each", Example: "partitions.tsv",
	},
	{
		Spellings: "columns.tsv", In: InView, Honours: files | Select, Ignores: layout | Limit | Raw, ForChanges: "schema.sql has their columns",
		Topic: Reports, Help: "each column's size, nulls and bounds", Example: "columns.tsv",
	},

	{Spellings: "uris.txt", In: InRaw, Honours: files | Raw, Ignores: layout | Select | Limit, Help: "where each file is stored", Example: "raw/uris.txt"},
	{
		Spellings: "deletes/", In: InRaw, Honours: Filter | Subset | Raw, Ignores: layout | Select | Sample | Limit, Help: "the delete files that apply", Example: "raw/deletes/",
		Refusal: always(fault.Unsupported("deletes apply within one snapshot: list snapshots/<id>/raw/deletes/, or read hits.tsv here")),
	},
	{
		Spellings: "hits.tsv", In: InRetained, Honours: files | Raw, Ignores: layout | Select | Sample,
		Refusal: always(fault.Invalid("hits.tsv counts every matching row, so it takes no limit=")),
		Topic:   WholeTable, Help: "which stored files still hold a row", Example: "retained/where.id.eq.1/hits.tsv",
	},

	{Spellings: "README.txt", In: InChanges, Ignores: anyMode},
	{
		Spellings: "summary.txt", In: InChanges, Honours: Filter | Select | Sample, Refusal: always(fault.Invalid("summary.txt counts every change, so leave out the limit")),
		Help: "how many changes there are of each kind", Example: "changes/latest/summary.txt",
	},
	{
		Spellings: "key/ key.<a,b>/", AlsoEquals: true, In: InChanges, Honours: Filter | Select | Sample, Refusal: errLimitIsLast, narrow: pairBy,
		Help: "with UPDATE_BEFORE and UPDATE_AFTER", Example: "changes/latest/key.id/rows.csv",
	},
	{
		Spellings: "by-commit/", In: InChanges, Honours: Filter | Select | Sample, Refusal: errLimitIsLast, narrow: byCommit,
		Help: "each commit's changes in turn", Example: "changes/latest/by-commit/rows.csv",
	},

	{Spellings: "tables.tsv all-columns.tsv", In: InNamespace, Help: "a line for each table, or each column, below"},
	{Spellings: "latest/", In: InRanges, Help: "the range of the last commit", Example: "changes/latest/"},
	{Spellings: "added/ removed/", In: InDiff, Help: "the two sides of a difference", Example: "diff/latest/added/"},
	{Spellings: "preview.csv", In: InAbout, Help: "the first 100 rows", Example: "about/preview.csv"},
	{Spellings: "errors.log stats.json", In: InStatus, Help: "why a path failed; counters", Example: ".icebergfs/errors.log"},
}
