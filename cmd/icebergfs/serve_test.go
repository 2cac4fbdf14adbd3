package main

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"icebergfs/internal/process/keys"
)

func TestAnAddressThatIsNotLoopbackNeedsTLSOrConsent(t *testing.T) {
	for listen, isLoopback := range map[string]bool{
		"127.0.0.1:9300": true, "127.8.8.8:0": true, "[::1]:9300": true,
		":9300": false, "0.0.0.0:9300": false, "[::]:9300": false, "192.0.2.1:9300": false,
	} {
		plain := httpFlags{Listen: listen}
		if _, err := plain.address(); isLoopback != (err == nil) || err != nil && !strings.Contains(err.Error(), "--cleartext") {
			t.Errorf("%s: got %v", listen, err)
		}
		consenting, encrypted := plain, plain
		consenting.Cleartext, encrypted.TLSCert, encrypted.TLSKey = true, "cert.pem", "key.pem"
		for _, flags := range []httpFlags{consenting, encrypted} {
			if _, err := flags.address(); err != nil {
				t.Errorf("%s: got %v", listen, err)
			}
		}
	}
}

func TestBadFlagsOfServeAreNamed(t *testing.T) {
	half := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(half, []byte(keys.IDVariable+"=reports\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flags, reason := range map[string]string{
		"--listen 9300": "HOST:PORT", "--bucket A/b": "--bucket", "--hold 0": "above zero", "--tls-cert c": "go together",
		"--tls-cert c --tls-key k": "no such file", "--key-file none": "--key-file", "--key-file " + half: "must set both",
		"--keys none": "no such file", "--keys k --anonymous": "contradict", "--keys k --key-file k": "not both", "--access-log none/log": "--access-log",
	} {
		root := newRootCommand()
		root.SetArgs(append([]string{"serve", "no-such-source"}, strings.Fields(flags)...))
		if err := root.ExecuteContext(t.Context()); !errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestTheKeyIsGivenOrMade(t *testing.T) {
	flags, log := serveFlags{}, slog.New(slog.DiscardHandler)
	t.Setenv(keys.IDVariable, "")
	t.Setenv(keys.SecretVariable, "")
	ring, first, err := flags.ring(t.Context(), log)
	_, second, _ := flags.ring(t.Context(), log)
	if key, _ := ring(first.ID); err != nil || len(first.Secret) < 20 || key.Secret != first.Secret || first.Secret == second.Secret {
		t.Errorf("made %v and %v, %v", first, second, err)
	}
	t.Setenv(keys.IDVariable, "reports")
	if _, _, err := flags.ring(t.Context(), log); err == nil {
		t.Error("half a key was taken")
	}
	t.Setenv(keys.SecretVariable, "given")
	ring, shown, err := flags.ring(t.Context(), log)
	if key, ok := ring("reports"); err != nil || !ok || key.Secret != "given" || shown.Secret == "given" {
		t.Errorf("got %v and showed %v, %v", key, shown, err)
	}
}
