// Command iceberggo plans with iceberg-go, as a peer in the planning benchmark.
// It is a module of its own, so that the product does not depend on it.
//
//	iceberggo METADATA_FILE date|id|customer|all
//
// It prints the seconds taken, the number of files and the sum of their paths' CRC-32s.
package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

var filters = map[string]iceberg.BooleanExpression{
	"date":     iceberg.EqualTo(iceberg.Reference("date"), "2026-08-25"),
	"id":       iceberg.EqualTo(iceberg.Reference("id"), int64(4_000_000)),
	"customer": iceberg.EqualTo(iceberg.Reference("customer_id"), int64(50_000_000)),
	"all":      iceberg.AlwaysTrue{},
}

func main() {
	if len(os.Args) != 3 || filters[os.Args[2]] == nil {
		log.Fatal("usage: iceberggo METADATA_FILE date|id|customer|all")
	}
	ctx, metadata, start := context.Background(), os.Args[1], time.Now()
	loaded, err := table.NewFromLocation(ctx, table.Identifier{"bench"}, metadata, io.LoadFSFunc(nil, metadata), nil)
	if err != nil {
		log.Fatal(err)
	}
	tasks, err := loaded.Scan(table.WithRowFilter(filters[os.Args[2]])).PlanFiles(ctx)
	if err != nil {
		log.Fatal(err)
	}
	seconds := time.Since(start).Seconds()
	var sum uint64
	for _, task := range tasks {
		sum += uint64(crc32.ChecksumIEEE([]byte(task.File.FilePath())))
	}
	fmt.Println(seconds, len(tasks), sum)
}
