package predicate

import (
	"strings"
	"testing"

	"icebergfs/internal/schema"
)

var doubtScope = Scope{Fields: []schema.Field{
	{ID: 1, Name: "id", Type: schema.Type{Kind: schema.Long}},
	{ID: 2, Name: "billed", Type: schema.Type{Kind: schema.String}},
	{ID: 3, Name: "shipped", Type: schema.Type{Kind: schema.String}},
}}

func doubtOf(name string) string {
	if text, isDotted := strings.CutPrefix(name, "where."); isDotted {
		return DoubtDotted(text, doubtScope)
	}
	return Doubt(strings.TrimPrefix(name, "where="), doubtScope)
}

func TestValidFiltersThatLookLikeSlips(t *testing.T) {
	for name, want := range map[string]string{
		"where.billed.eq.x.and.shipped.eq.y": "is read as where=billed = 'x.and.shipped.eq.y'. You may have meant where.billed.eq.x/where.shipped.eq.y",
		"where.billed.eq.x.AND.shippd.null":  "meant where.billed.eq.x/where.shippd.null",
		"where.billed.in.x,y,id.gt.4":        "meant where.billed.in.x,y/where.id.gt.4",
		"where.billed.eq.x.where.id.gt.4":    "meant where.billed.eq.x/where.id.gt.4",
		"where.billed.eq.x&id.gt.4":          "meant where.billed.eq.x/where.id.gt.4",
		"where.billed.eq.x.or.id.gt.4":       "meant where=billed = 'x' OR id > 4",
		"where.billed.eq.x and id=4":         "meant where=billed = 'x' AND id = 4",
		"where.billed.in.(eu,us)":            "is read as where=billed IN ('(eu', 'us)'). You may have meant where.billed.in.eu,us",
		"where.billed.in.eu, us":             "meant where.billed.in.eu,us",
		`where.billed.in.['eu', "us"]`:       "meant where.billed.in.eu,us",
		"where.billed.eq.eu,us":              "meant where.billed.in.eu,us",
		"where.billed.eq.'eu'":               "is read as where=billed = '''eu'''. You may have meant where.billed.eq.eu",
		"where.billed.ne.“eu”":               "meant where.billed.ne.eu",
		"where.billed.eq.eu\r":               "meant where.billed.eq.eu",
		"where.billed.eq.eu*":                "meant where.billed.like.eu%",
		"where.billed.like.*u":               "meant where.billed.like.%u",
		"where.billed.eq.":                   "variable of the shell",
		"where.billed.eq.null":               "write where.billed.null",
		"where.billed.in.eu,NULL":            "meant where=billed = 'eu' OR billed IS NULL",
		"where.billed.ne.shipped":            "cannot compare two columns",
		"where=billed=shipped":               "is read as where=billed = 'shipped'. That is the text shipped, and not the column",
		`where=id>1 and billed != "Shipped"`: "cannot compare two columns",
		"where=billed=None":                  "write where.billed.null",
		"where=billed like 'e*'":             "meant LIKE 'e%'",
	} {
		if got := doubtOf(name); !strings.Contains(got, want) || strings.ContainsAny(got, "\r\n") {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOrdinaryFiltersRaiseNoDoubt(t *testing.T) {
	for _, name := range []string{
		"where.billed.eq.eu", "where.billed.in.eu,New York", "where.billed.eq.Smith, Pat", "where.billed.eq.rock.and.roll", "where.billed.eq.Tom and Jerry",
		"where.billed.eq.www.example.in", "where.billed.eq.50%", "where.billed.eq.o'clock", "where.billed.eq.(none)", "where.billed.eq.id", "where.billed.eq.billed",
		"where.billed.like.e%*", "where.billed.null", "where.billed.notnull", "where.id.in.1,2", "where.nothing.eq.'x'",
		"where=billed='shipped'", "where=billed='null'", "where=billed='x.and.shipped.eq.y'", `where=billed like 'e\*'`, "where=billed in (eu, us)", "where=billed=",
	} {
		if got := doubtOf(name); got != "" {
			t.Error(got)
		}
	}
}

func FuzzDoubt(f *testing.F) {
	f.Add("billed.in.('a', null).or.id.gt.4")
	f.Add(`billed like "e*" or 'x' = shipped`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := doubtOf("where."+text) + doubtOf("where="+text); strings.ContainsAny(got, "\r\n") {
			t.Errorf("%q is not one line", got)
		}
	})
}
