package s3server

import (
	"encoding/xml"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A world is a table, two replicas that share a clock, and what the documented rules let a client expect.
type world struct {
	t        *testing.T
	random   *rand.Rand
	replicas []*endpoint
	table    *orders
	history  []orders // to roll back to
	made     int64    // the highest generation

	replaced map[int64]time.Time // when each generation last ceased to be current
	usage    map[int64]usage     // of the typed name, by generation
	seen     map[string]int
}

const typedName = "select.id/export.csv" // "id\n", and then three lines of four bytes

func (w *world) now() time.Time { return w.replicas[0].server.now() }

func (w *world) commit() {
	w.history, w.replaced[w.table.generation] = append(w.history, *w.table), w.now()
	if w.random.IntN(3) == 0 {
		*w.table = w.history[w.random.IntN(len(w.history))]
		must(0, w.table.Branch("main", w.table.snapshot))
		return
	}
	w.table.generation = w.made
	w.table.replace()
	w.made++
}

// A lister gets one page at each turn, from either replica, and then reads the keys.
type lister struct {
	prefix, token string
	want          []int64
	keys          map[string]*endpoint
}

func (l *lister) turn(w *world) {
	if l.keys == nil {
		*l = lister{prefix: []string{"csv/", "current/csv/by.region/", "csv/partitions/region=eu/"}[w.random.IntN(3)], want: w.table.ids(), keys: map[string]*endpoint{}}
		if strings.HasSuffix(l.prefix, "=eu/") {
			l.want = l.want[1:2]
		}
	} else if l.token == "" {
		var got []int64
		for key, e := range l.keys {
			got = append(got, e.ids([]string{key})...)
		}
		slices.Sort(got)
		expectEqual(w.t, got, l.want)
		l.keys = nil
		w.seen["listings"]++
		return
	}
	e := w.replicas[w.random.IntN(len(w.replicas))]
	a := send(e.signed(http.MethodGet, "/iceberg?list-type=2&max-keys=1&prefix="+url.QueryEscape(l.prefix)+"&continuation-token="+l.token))
	var page struct {
		Key   string `xml:"Contents>Key"`
		Token string `xml:"NextContinuationToken"`
	}
	if err := xml.Unmarshal([]byte(a.body), &page); err != nil || a.status != http.StatusOK {
		w.t.Fatalf("listing %s: %s", l.prefix, a.body)
	}
	l.keys[page.Key], l.token = e, page.Token
}

// A slowWriter holds a request at its last byte.
type slowWriter struct {
	*httptest.ResponseRecorder
	written, resume chan struct{}
}

func (s slowWriter) Write(p []byte) (int, error) {
	defer func() {
		close(s.written)
		<-s.resume
	}()
	return s.ResponseRecorder.Write(p)
}

// A ranger reads the typed name a line at a time, and may take several turns over a line.
type ranger struct {
	isSlow     bool
	line       int
	generation int64 // 0 before its first answer
	lastByte   time.Time
	finish     func() // of the request under way
}

func (r *ranger) turn(w *world) {
	if r.finish != nil {
		if !r.isSlow || w.random.IntN(4) == 0 {
			r.finish()
		}
		return
	}
	if r.line == 3 || w.now().Sub(r.lastByte) > testHold {
		r.line, r.generation = 0, 0
	}
	e := w.replicas[0]
	request := e.signed(http.MethodGet, "/iceberg/"+typedName)
	isWhole := r.generation == 0 && w.random.IntN(3) == 0
	if !isWhole {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", 3+4*r.line, 5+4*r.line))
		r.line++
	}
	out, ended := slowWriter{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(ended)
		e.server.http.ServeHTTP(out, request)
	}()
	<-out.written
	if out.Code == http.StatusPreconditionFailed && !isWhole {
		close(out.resume)
		<-ended
		w.checkRefusal()
		r.line, r.generation = 0, 0
		return
	}
	generation := must(strconv.ParseInt(strings.TrimPrefix(out.Body.String(), "id\n")[:2], 10, 64))
	w.checkAnswer(generation, isWhole, r.generation)
	r.generation, w.usage[generation] = generation, usage{w.usage[generation].running + 1, w.usage[generation].ended}
	r.finish = func() {
		close(out.resume)
		<-ended
		r.finish, r.lastByte, w.usage[generation] = nil, w.now(), usage{w.usage[generation].running - 1, w.now()}
	}
	if !r.isSlow {
		r.finish()
	}
}

func (w *world) checkAnswer(generation int64, isWhole bool, begunWith int64) {
	switch {
	case begunWith != 0 && generation != begunWith:
		w.t.Errorf("a reader of generation %d was given %d", begunWith, generation)
	case generation == w.table.generation:
		w.seen["newest answers"]++
	case isWhole || w.now().Sub(w.replaced[generation]) > testHold:
		w.t.Errorf("generation %d was given %v after it was replaced", generation, w.now().Sub(w.replaced[generation]))
	default:
		w.seen["older answers"]++
	}
}

func (w *world) checkRefusal() {
	w.seen["refusals"]++
	for generation, u := range w.usage {
		if generation != w.table.generation && (u.running > 0 || w.now().Sub(u.ended) <= testHold) {
			return
		}
	}
	w.t.Error("a range was refused, though no older generation is in use")
}

func TestNoScheduleGivesAStaleShortOrMixedAnswer(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			table := newOrders(t.TempDir())
			table.generation = 9 // from here on, each id has three digits
			table.replace()
			w := &world{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), table: table, made: table.generation, seen: seen,
				replicas: []*endpoint{serve(t, table.Dir(), Options{}), serve(t, table.Dir(), Options{})},
				replaced: map[int64]time.Time{}, usage: map[int64]usage{},
			}
			rangers := []*ranger{{isSlow: true}, {}, {isSlow: true}}[:1+seed%3]
			turns := []func(*world){new(lister).turn, new(lister).turn, (*world).pause, (*world).pause}
			for _, r := range rangers {
				turns = append(turns, r.turn, r.turn)
			}
			for turn := 0; turn < 500 && !t.Failed(); turn++ {
				if w.random.IntN(25) == 0 {
					w.commit()
				}
				turns[w.random.IntN(len(turns))](w)
			}
			for _, r := range rangers {
				if r.finish != nil {
					r.finish()
				}
			}
		})
	}
	if len(seen) != 4 || slices.Min(slices.Collect(maps.Values(seen))) < 10 {
		t.Errorf("the schedules had too few of something: %v", seen)
	}
}

func (w *world) pause() {
	pause := time.Duration(w.random.Int64N(int64(testHold * 2 / 3)))
	for _, e := range w.replicas {
		e.wait(pause)
	}
}
