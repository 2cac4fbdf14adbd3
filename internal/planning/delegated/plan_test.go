package delegated

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/local"
)

// The JSON here has ' for ". Since its one commit, the table has swapped the names a and b.
const table = `{'format-version':2,'table-uuid':'u','location':'/t','current-schema-id':1,'schemas':[
	{'schema-id':0,'fields':[{'id':1,'name':'id','type':'long'},{'id':2,'name':'day','type':'date'},{'id':3,'name':'a','type':'int'},{'id':4,'name':'b','type':'int'}]},
	{'schema-id':1,'fields':[{'id':1,'name':'id','type':'long'},{'id':2,'name':'day','type':'date'},{'id':3,'name':'b','type':'int'},{'id':4,'name':'a','type':'int'}]}],
	'default-spec-id':0,'partition-specs':[{'spec-id':0,'fields':[]},{'spec-id':1,'fields':[{'field-id':1000,'name':'day','source-id':2,'transform':'identity'}]}],
	'current-snapshot-id':7,'snapshots':[{'snapshot-id':7,'timestamp-ms':1,'schema-id':0,'manifest-list':'/t/list.avro'}]}`

func quoted(text string) []byte { return []byte(strings.ReplaceAll(text, "'", `"`)) }

// A server answers every scan with one page.
type server struct {
	page  string
	asked []string
	state *funnel.Table
	Recent
}

func (s *server) Plan(_ context.Context, scan catalog.Scan, visit func(*catalog.Tasks) error) (storage.Store, error) {
	text, _ := json.Marshal(scan)
	s.asked = append(s.asked, strings.ReplaceAll(string(text), `"`, "'"))
	var tasks catalog.Tasks
	if err := json.Unmarshal(quoted(s.page), &tasks); err != nil {
		return nil, fault.Transient("down")
	}
	return local.Store{}, visit(&tasks)
}

func newServer(t *testing.T, page string) *server {
	c, err := cache.New(cache.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	s := &server{page: page}
	s.state, err = funnel.NewTable(funnel.Env{Cache: memo.Unseal(c)}, "t", &catalog.Table{Metadata: quoted(table), Planner: s})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// plan asks for the column id.
func (s *server) plan(t *testing.T, revision, where string, maxAge time.Duration) (*Plan, error) {
	r, err := s.state.Revision(revision)
	if err != nil {
		t.Fatal(err)
	}
	filter, err := predicate.Parse(where, s.state.Scope(r.Schema))
	if err != nil {
		t.Fatal(err)
	}
	return s.Recent.Plan(t.Context(), s.state, Request{Revision: r, Filter: filter, Columns: r.Schema.Fields[:1]}, maxAge)
}

func task(path, more string) string {
	return `{'data-file':{'content':'data','file-format':'parquet','file-path':'` + path + `'}` + more + `}`
}

func page(tasks ...string) string { return `{'file-scan-tasks':[` + strings.Join(tasks, ",") + `]}` }

func TestOnlyNamesThatCannotMisleadAreSent(t *testing.T) {
	for _, c := range []struct{ revision, where, want string }{
		{"current", "true", `{'snapshot-id':7,'use-snapshot-schema':false,'select':['id']}`},
		{"7", "day IS NULL", `{'snapshot-id':7,'use-snapshot-schema':true,'select':['id','day'],'filter':{'term':'day','type':'is-null'}}`},
		{"current", "id > 1 AND a = 2", `{'snapshot-id':7,'use-snapshot-schema':false,'filter':{'term':'id','type':'gt','value':1}}`},
	} {
		s := newServer(t, "{}")
		if _, err := s.plan(t, c.revision, c.where, 0); err != nil || s.asked[0] != c.want {
			t.Errorf("%s: asked %s, %v", c.where, s.asked, err)
		}
	}
}

func TestBothTheFilterAndTheResidualApply(t *testing.T) {
	p, err := newServer(t, page(
		task("/4", `,'residual-filter':{'type':'lt','left':{'type':'reference','id':3},'right':5}`),
		task("/2", `,'residual-filter':true`), task("/0", `,'residual-filter':false`), task("/1", ""),
		task("/3", `,'residual-filter':{'type':'gt','term':'id','value':1}`),
	)).plan(t, "current", "id > 1", 0)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range p.Files {
		got = append(got, f.Path+" "+f.Residual.String())
	}
	if want := "/1 id > 1, /2 id > 1, /3 id > 1, /4 id > 1 AND b < 5"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	if _, err := p.Table.Store.Open(t.Context(), t.TempDir()+"/gone"); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a missing file: %v", err)
	}
}

func TestTheSpellingsOfOlderServers(t *testing.T) {
	p, err := newServer(t, `{'delete-files':[{'content':'EQUALITY_DELETES','file-format':'AVRO','file-path':'/d','equality-ids':[1]}],'file-scan-tasks':[
		{'data-file':{'content':'DATA','file-format':'PARQUET','file-path':'/1','spec-id':1,'partition':{'1000':'1970-01-03'}},'delete-file-references':[0]},
		{'data-file':{'content':'DATA','file-format':'PARQUET','file-path':'/2','spec-id':1,'partition':{}}}]}`).plan(t, "current", "true", 0)
	if err != nil {
		t.Fatal(err)
	}
	first, second := p.Files[0], p.Files[1]
	if first.Constants[2].Int != 2 || first.Deletes[0].Kind != "equality" || !second.Constants[2].Null {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestADoubtfulTaskFailsThePlan(t *testing.T) {
	withDelete := func(fields string) string {
		return `{'delete-files':[{'file-path':'/d',` + fields + `}],` + page(task("/1", `,'delete-file-references':[0]`))[1:]
	}
	for answer, want := range map[string]string{
		page(task("/1", ""), task("/1", "")):                                                           "twice",
		page(task("/1", `,'delete-file-references':[0]`)):                                              "delete file 0 of 0",
		page(task("/1", `,'residual-filter':{'type':'is-null','term':'a'}`)):                           "stood for two columns",
		page(task("/1", `,'residual-filter':{'type':'is-null','term':'secret'}`)):                      `no column "secret"`,
		page(task("/1", `,'residual-filter':{'type':'is-member','term':'id','value':1}`)):              "is-member",
		page(`{'data-file':{'content':'data','file-format':'lance','file-path':'/1'}}`):                "lance",
		page(`{'data-file':{'content':'data','file-format':'orc','file-path':'/1','spec-id':1}}`):      "partition",
		page(`{'data-file':{'content':'data','file-format':'orc','file-path':'/1','spec-id':2}}`):      "no partition spec 2",
		withDelete(`'content':'equality-deletes','file-format':'parquet'`):                             "equality-ids",
		withDelete(`'content':'position-deletes','file-format':'puffin'`):                              "content-offset",
		withDelete(`'content':'position-deletes','file-format':'parquet','referenced-data-file':'/2'`): "not one of that data file",
	} {
		if _, err := newServer(t, answer).plan(t, "current", "true", 0); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", answer, err, want)
		}
	}
}

func TestAPlanIsUsedOnlyWhileItIsRecent(t *testing.T) {
	s := newServer(t, page(task("/1", "")))
	key := func(maxAge time.Duration) memo.Key {
		p, err := s.plan(t, "current", "true", maxAge)
		if err != nil {
			t.Fatal(err)
		}
		return p.Key
	}
	first := key(time.Hour)
	if key(time.Hour) != first || len(s.asked) != 1 || key(0) != first || len(s.asked) != 2 {
		t.Errorf("the same answer has another key, or was asked for %d times", len(s.asked))
	}
	s.page = page(task("/1", `,'residual-filter':{'type':'not-null','term':'id'}`))
	if key(0) == first {
		t.Error("a new policy has the old key")
	}
	s.page = "an outage"
	if _, err := s.plan(t, "current", "true", 0); !errors.Is(err, fault.ErrTransient) {
		t.Errorf("in an outage: %v", err)
	}
	other := &server{state: s.state}
	if _, err := other.plan(t, "current", "true", time.Hour); err == nil {
		t.Error("another reader of the cache was given the plan")
	}
}
