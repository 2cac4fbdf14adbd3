package follow

import (
	"encoding/json"
	"reflect"
	"testing"
)

// formatOne is a cursor as its first format has it, which must always open.
const formatOne = `{
  "format": 1, "source": "prod:shop.orders", "table_uuid": "5f1c", "location": "s3://lake/orders",
  "at": {"name": "7", "snapshot": "7", "time_ms": 1000, "manifest_list": "snap-7.avro"},
  "pending": {"name": "8@2", "snapshot": "8", "time_ms": 2000, "manifest_list": "snap-8.avro"},
  "columns": [{"id": 1, "name": "id", "type": "long"}], "filters": ["where.id.gt.4"]
}`

func TestFormatOneOpens(t *testing.T) {
	want := &cursor{
		Format: 1, Source: "prod:shop.orders", UUID: "5f1c", Location: "s3://lake/orders",
		At: &mark{"7", "7", 1000, "snap-7.avro"}, Pending: &mark{"8@2", "8", 2000, "snap-8.avro"},
		shape: shape{Columns: []column{{1, "id", "long"}}, Filters: []string{"where.id.gt.4"}},
	}
	if got, err := parseCursor([]byte(formatOne)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add([]byte(formatOne))
	f.Add([]byte(`{"format": 1, "at": {}, "pending": {"name": "empty@0"}, "columns": [{}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := parseCursor(text)
		if err != nil {
			return
		}
		saved, _ := json.Marshal(c)
		if again, err := parseCursor(saved); err != nil || !reflect.DeepEqual(again, c) {
			t.Errorf("%+v was saved as %s, and read as %+v and %v", c, saved, again, err)
		}
	})
}
