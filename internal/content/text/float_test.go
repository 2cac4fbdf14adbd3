package text

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestDoublesAgreeWithTheStandardLibrary(t *testing.T) {
	check := func(x float64) {
		if x < 1e-4 || x >= 1e16 {
			return
		}
		want := strconv.FormatFloat(x, 'f', -1, 64)
		if !strings.Contains(want, ".") {
			want += ".0"
		}
		if got := string(appendFloat(nil, x, 64)); got != want {
			t.Fatalf("%x: got %s, want %s", x, got, want)
		}
	}
	around := func(x float64) {
		check(x)
		check(math.Nextafter(x, 0))
		check(math.Nextafter(x, math.MaxFloat64))
	}
	r := rand.New(rand.NewPCG(1, 0))
	for exponent := -14; exponent < 54; exponent++ {
		around(math.Ldexp(1, exponent))
		around(math.Pow10(exponent))
		for range 1000 {
			x := math.Ldexp(1+r.Float64(), exponent)
			around(x)
			few := 64 - r.IntN(53) // of the bits, which makes ties
			around(math.Float64frombits(math.Float64bits(x) >> (64 - few) << (64 - few)))
			short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', r.IntN(17), 64), 64)
			around(short)
		}
	}
}
