package rest

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage"
)

var unsigned = storage.Unsigned{Method: http.MethodGet, Region: "r", URL: "http://127.0.0.1/b/k"}

func TestASignatureIsKeptOnlyIfTheSignerAllows(t *testing.T) {
	for control, want := range map[string]int{"private": 2, "private, max-age=60": 2, "private, max-age=0": 3, "no-cache": 3, "": 3} {
		const route = "POST /v1/aws/s3/sign"
		s := newStub(t, map[string]string{tableRoute: `{"metadata":{}}`, route: `{"headers":{"cache-control":["` + control + `"]}}`})
		sign := loadTable(t, s.open(t, nil), nil).Store.(access).Signer
		_, _ = sign(t.Context(), unsigned, nil)
		second, _ := sign(t.Context(), unsigned, nil)
		third, err := sign(t.Context(), unsigned, second)
		if calls := len(s.sent(route, "Accept")); err != nil || third == second || len(third.Header) > 0 || calls != want {
			t.Errorf("%q: %d calls, %v, %v", control, calls, third, err)
		}
	}
}

func TestTheLoginGoesOnlyToASignerThatTheUserTrusts(t *testing.T) {
	const route = "POST /sign"
	signer := newStub(t, map[string]string{route: "401"})
	s := newStub(t, map[string]string{tableRoute: `{"metadata":{},"config":{"signer.uri":"` + signer.URL + `","signer.endpoint":"sign"}}`})
	_, err := loadTable(t, s.open(t, settings.Properties{"token": "mine", "header.x-api-key": "key"}), nil).Store.(access).Signer(t.Context(), unsigned, nil)
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "set signer.uri") {
		t.Error(err)
	}
	signer.answer(route, "{}")
	_, err = loadTable(t, s.open(t, settings.Properties{"token": "mine", "signer.uri": signer.URL}), nil).Store.(access).Signer(t.Context(), unsigned, nil)
	check(t, "sent", []any{signer.sent(route, "Authorization"), signer.sent(route, "X-Api-Key"), err}, "[[ Bearer mine] [ ] <nil>]")
}

func TestTheTableIsLoadedAgainWhenItsSignersAddressExpires(t *testing.T) {
	table := func(path string) string { return `{"metadata":{},"config":{"s3.signer.endpoint":"` + path + `"}}` }
	s := newStub(t, map[string]string{
		tableRoute: table("old"), "POST /old": "400", tableRoute + "?snapshots=refs": table("new"), "POST /new": `{"uri":"http://127.0.0.1/signed"}`,
	})
	sign := loadTable(t, s.open(t, nil), nil).Store.(access).Signer
	if signature, err := sign(t.Context(), unsigned, nil); err != nil || signature.URL != "http://127.0.0.1/signed" {
		t.Errorf("got %v, %v", signature, err)
	}
	s.answer("POST /new", "403")
	if _, err := sign(t.Context(), unsigned, nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a refusal that stands: %v", err)
	}
}
