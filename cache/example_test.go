package cache_test

import (
	"context"
	"fmt"
	"log"

	"icebergfs/cache"
	"icebergfs/planner"
)

func Example() {
	shared, err := cache.New(cache.Options{MaxMemory: 512 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer shared.Close()

	plan := func(where string) error {
		ctx := context.Background()
		table, err := planner.Open(ctx, "../testdata/spark/warehouse/db/row_groups", planner.Options{Cache: shared})
		if err != nil {
			return err
		}
		defer table.Close()
		_, err = table.Plan(ctx, planner.Query{Where: where})
		return err
	}
	fmt.Println(plan("id < 100"))
	before := shared.Counters()["cache_misses"]
	fmt.Println(plan("id < 200"))
	fmt.Println("loaded for the second plan:", shared.Counters()["cache_misses"]-before)
	// Output:
	// <nil>
	// <nil>
	// loaded for the second plan: 0
}
