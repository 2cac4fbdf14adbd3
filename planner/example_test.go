package planner_test

import (
	"context"
	"fmt"
	"log"

	"icebergfs/planner"
)

func Example() {
	ctx := context.Background()
	table, err := planner.Open(ctx, "../testdata/spark/warehouse/db/row_groups", planner.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer table.Close()

	plan, err := table.Plan(ctx, planner.Query{Where: "id < 100"})
	if err != nil {
		fmt.Println(err)
		return
	}
	for file, err := range plan.Files(ctx) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("%d rows, %s deletes, left to check: %s\n", file.Rows, file.Deletes[0].Kind, file.Residual)
	}
	// Output: 6000 rows, position deletes, left to check: id < 100
}
