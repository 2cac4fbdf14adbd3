package predicate

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"icebergfs/internal/schema"
)

func bindInTestScope(name string, id int32) (*Column, error) {
	if id == schema.NoID {
		path, err := testScope.Path(name)
		return columnAt(path), err
	}
	if column := ColumnByID(testScope.Fields, id); column != nil {
		return column, nil
	}
	return nil, errors.New("no column")
}

// The JSON here has ' for ".
var fromJSON = map[string]string{
	`true`: "true", `{'type':'false'}`: "false", `{'type':'not','child':{'type':'literal','value':true}}`: "false",

	`{'type':'eq','term':'who.name','value':'x'}`:                                            "who.name = 'x'",
	`{'type':'gt','term':'id','value':9007199254740993}`:                                     "id > 9007199254740993",
	`{'type':'in','term':{'type':'reference','term':'amount'},'values':['2.5',1]}`:           "amount IN (1.00, 2.50)",
	`{'type':'in','term':'id','values':[]}`:                                                  "false",
	`{'type':'lt','term':'date','value':1}`:                                                  "date < 1970-01-02",
	`{'type':'lt-eq','term':'ts','value':'2026-01-01T01:00:00+01:00'}`:                       "ts <= 2026-01-01T00:00:00Z",
	`{'type':'starts-with','term':'region','value':'a_%'}`:                                   `region LIKE 'a\_\%%'`,
	`{'type':'lt','left':5,'right':{'type':'reference','id':1}}`:                             "id > 5",
	`{'type':'eq','left':'region','right':{'type':'reference','name':'region'}}`:             "region = 'region'",
	`{'type':'is-null','child':{'type':'reference','name':'tags'}}`:                          "tags IS NULL",
	`{'type':'in','term':'qty','values':{'type':'literals','values':[3],'data-type':'int'}}`: "qty = 3",

	// Negations hold for NULL.
	`{'type':'not-eq','term':'region','value':'eu'}`:                                                                   "region != 'eu' OR region IS NULL",
	`{'type':'not-starts-with','term':'region','value':'e'}`:                                                           "region NOT LIKE 'e%' OR region IS NULL",
	`{'type':'not','child':{'type':'lt','term':'d','value':1.5}}`:                                                      "d >= 1.5 OR d IS NAN OR d IS NULL",
	`{'type':'not','child':{'type':'not-in','term':'id','values':[1]}}`:                                                "id = 1",
	`{'type':'not','child':{'type':'or','left':{'type':'is-nan','term':'f'},'right':{'type':'not-null','term':'id'}}}`: "f IS NOT NAN AND id IS NULL",

	`{'type':'matches','term':'region','value':'x'}`:                                          "error: is not known",
	`{'type':'eq','term':{'type':'transform','transform':'bucket[4]','term':'id'},'value':1}`: "error: bucket[4]",
	`{'type':'eq','left':{'type':'apply','function':'f','arguments':[]},'right':1}`:           "error: unknown field",
	`{'type':'eq','left':{'type':'reference','id':1},'right':{'type':'reference','id':2}}`:    "error: not a constant",
	`{'type':'or','left':true,'right':{'type':'eq','term':'gone','value':1}}`:                 "error: no column",
	`{'type':'and','left':true}`:                                       "error: missing",
	`{'type':'eq','term':'id','value':null}`:                           "error: missing",
	`{'type':'eq','term':'id','value':[1,2]}`:                          "error: 2 values",
	`{'type':'lt','term':'qty','value':1.5}`:                           "error: not a value of type int",
	`{'type':'lt','term':'ns','value':1}`:                              "error: not a value",
	`{'type':'lt','term':'ts','value':'2026-01-01T00:00:00.0000001Z'}`: "error: not a value",
	`{'type':'eq','term':'d','value':'NaN'}`:                           "error: not a value",
	`'true'`:                                                           "error: not a test",
}

func TestFromJSON(t *testing.T) {
	for text, want := range fromJSON {
		e, err := FromJSON([]byte(strings.ReplaceAll(text, "'", `"`)), bindInTestScope)
		if words, fails := strings.CutPrefix(want, "error: "); fails && !strings.Contains(fmt.Sprint(err), words) || !fails && (err != nil || e.text() != want) {
			t.Errorf("%s: got %v, %v; want %s", text, e, err, want)
		}
	}
}

func TestWhatAServerIsSent(t *testing.T) {
	for filter, want := range map[string]string{
		"id = 1 AND key > '00000000-0000-0000-0000-000000000001'": `{'term':'id','type':'eq','value':1}`,
		"id = 1 OR d >= 0":         `true`,
		"qty = 1":                  `true`,
		"date < '+10000-01-01'":    `true`,
		"region NOT LIKE 'a%'":     `true`,
		"region LIKE 'a_c'":        `{'term':'region','type':'starts-with','value':'a'}`,
		"who.name NOT IN ('a', b)": `{'term':'who.name','type':'not-in','values':['a','b']}`,
		"ts > '2026-01-01 10:00'":  `{'term':'ts','type':'gt','value':'2026-01-01T10:00:00+00:00'}`,
		"amount != 1 OR f IS NAN":  `{'left':{'term':'amount','type':'not-eq','value':'1.00'},'right':{'term':'f','type':'is-nan'},'type':'or'}`,
	} {
		e, err := Parse(filter, testScope)
		if err != nil {
			t.Errorf("%s: %v", filter, err)
			continue
		}
		got, err := json.Marshal(e.Portable(func(c *Column) bool { return c.Name != "qty" }).JSON())
		if strings.ReplaceAll(string(got), `"`, "'") != want {
			t.Errorf("%s: got %s, %v; want %s", filter, got, err, want)
		}
	}
}

func FuzzFromJSON(f *testing.F) {
	for text := range fromJSON {
		f.Add([]byte(strings.ReplaceAll(text, "'", `"`)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		e, err := FromJSON(text, bindInTestScope)
		if err != nil {
			return
		}
		sent, err := json.Marshal(e.Portable(func(*Column) bool { return true }).JSON())
		if err == nil {
			_, err = FromJSON(sent, bindInTestScope)
		}
		if err != nil {
			t.Errorf("%s goes out as %s: %v", text, sent, err)
		}
	})
}
