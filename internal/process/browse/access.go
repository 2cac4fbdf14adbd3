package browse

// Who gets in
//
// A browser is given a session's cookie for a token that works once, or for a key. Scripts cannot read
// it (HttpOnly), and other sites cannot send it (SameSite). But browsers do not tell ports apart, so
// any server on this host would be sent it too. Hence the cookie is for one path alone: a random
// prefix, which begins every address and is told only to those who got in. No Referer carries it
// away. It is the same for everyone until the process ends, so addresses can be shared.

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/keys"
)

const (
	cookieName   = "icebergfs"
	prefixLength = 13 // 65 bits
	maxSessions  = 10_000
	maxFormSize  = 8 << 10

	// signInLasts is for keys. A token's session lasts as long as the process.
	signInLasts = 12 * time.Hour
)

// A stranger is a request with no session. Its text says what went wrong, if anything was tried.
type stranger string

const (
	notSignedIn stranger = "not signed in"
	wrongKey    stranger = "that id and secret are not those of a key"
	usedToken   stranger = "that address has been used already, or is from an earlier run"
)

func (s stranger) Error() string { return string(s) }

type session struct {
	key   keys.Key
	began time.Time
}

type gate struct {
	ring     keys.Ring // nil if tokens let people in
	invite   func(token string)
	prefix   string
	sessions *lru.Cache[string, session]

	mu    sync.Mutex
	token string
}

func newGate(ring keys.Ring, invite func(string)) *gate {
	sessions, _ := lru.New[string, session](maxSessions) // fails only for a size below 1
	return &gate{ring: ring, invite: invite, prefix: strings.ToLower(rand.Text()[:prefixLength]), sessions: sessions}
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// open hands out the first token.
func (g *gate) open() { g.redeem("") }

// redeem uses the token up, and hands out another for the next browser.
func (g *gate) redeem(token string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ring != nil || !same(token, g.token) {
		return false
	}
	g.token = rand.Text()
	g.invite(g.token)
	return true
}

// keyOf returns a session's key as it is now, so that an edit of the key file takes effect at once.
func (g *gate) keyOf(id string) (keys.Key, bool) {
	s, ok := g.sessions.Get(id)
	if !ok || g.ring == nil {
		return s.key, ok
	}
	key, ok := g.ring(s.key.ID)
	return key, ok && key.Secret == s.key.Secret && time.Since(s.began) < signInLasts
}

// admit returns the visitor's key, or else answers a request to sign in or out.
func (v *visit) admit() (none keys.Key, _ error) {
	switch token := v.query.Get("token"); {
	case v.request.Method == http.MethodPost:
		return none, v.signInOrOut()
	case v.request.Method != http.MethodGet && v.request.Method != http.MethodHead:
		return none, fault.Denied("these pages are read-only, so %s is refused", v.request.Method)
	case token != "" && v.gate.redeem(token):
		return none, v.beginSession(keys.Key{Tables: keys.Everything})
	case token != "":
		return none, usedToken
	}
	for _, cookie := range v.request.CookiesNamed(cookieName) { // a server on another port can add one
		if key, ok := v.gate.keyOf(cookie.Value); ok && same(v.prefix, v.gate.prefix) {
			return key, nil
		}
	}
	return none, notSignedIn
}

func (v *visit) signInOrOut() error {
	if err := new(http.CrossOriginProtection).Check(v.request); err != nil {
		return fault.Denied("%v", err)
	}
	if v.page == "sign-out" {
		for _, cookie := range v.request.CookiesNamed(cookieName) {
			v.gate.sessions.Remove(cookie.Value)
		}
		return v.redirect("/")
	}
	if v.gate.ring == nil {
		return notSignedIn
	}
	v.request.Body = http.MaxBytesReader(v.out, v.request.Body, maxFormSize)
	key, ok := v.gate.ring(strings.TrimSpace(v.request.PostFormValue("id")))
	secret := v.request.PostFormValue("secret")
	if !ok || !same(secret, key.Secret) && !same(strings.TrimSpace(secret), key.Secret) {
		return wrongKey
	}
	return v.beginSession(key)
}

func (v *visit) beginSession(key keys.Key) error {
	id := rand.Text()
	v.gate.sessions.Add(id, session{key, time.Now()})
	v.out.Key = key.ID
	http.SetCookie(v.out, &http.Cookie{
		Name: cookieName, Value: id, Path: "/" + v.gate.prefix + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: v.request.TLS != nil,
	})
	return v.redirect(v.with("token", ""))
}

// signInPage must not tell the prefix.
func (v *visit) signInPage(why stranger) error {
	site := v.request.Header.Get("Sec-Fetch-Site")
	data := struct {
		HasKeys, FromElsewhere bool
		Problem, ID, Address   string
	}{HasKeys: v.gate.ring != nil, FromElsewhere: site == "cross-site", Address: strings.TrimPrefix(v.with("token", ""), "/"+v.gate.prefix)}
	if !errors.Is(why, notSignedIn) {
		data.Problem, data.ID = why.Error(), v.request.PostForm.Get("id")
	}
	return v.send(http.StatusUnauthorized, "sign-in", &page{Title: "Sign in", Data: data})
}
