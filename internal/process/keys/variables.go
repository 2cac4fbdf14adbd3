package keys

import (
	"log/slog"
	"os"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/pasted"
)

// The variables that give one key to every table.
const (
	IDVariable     = "ICEBERGFS_ACCESS_KEY_ID"
	SecretVariable = "ICEBERGFS_SECRET_ACCESS_KEY"
)

// FromEnvironment returns a key with no secret if neither variable is set.
func FromEnvironment() (Key, error) {
	id, secret := os.Getenv(IDVariable), os.Getenv(SecretVariable)
	if id == "" && secret == "" {
		return Key{}, nil
	}
	return checked("the environment", id, secret)
}

// FromFile reads the variables from lines of NAME=VALUE.
func FromFile(file string, log *slog.Logger) (Key, error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return Key{}, fault.Invalid("--key-file: %v", err)
	}
	warnIfShared(log, file)
	// The library would take "pa$SWORD" for "pa" and a variable. Its errors quote the file, secret and all.
	values, err := godotenv.Unmarshal(strings.ReplaceAll(string(text), "$", "\x00"))
	if err != nil {
		return Key{}, fault.Invalid("--key-file: %s has a quote that is not closed, or a line that is neither NAME=VALUE nor a # comment", file)
	}
	secret := strings.ReplaceAll(values[SecretVariable], "\x00", "$")
	if odd := pasted.Find(secret); odd != "" {
		return Key{}, fault.Invalid("--key-file: the secret in %s holds %s; type it again in plain characters", file, odd)
	}
	if strings.Contains(secret, " #") || strings.Contains(secret, "\t#") { // the library ends a value at the last # only
		return Key{}, fault.Invalid("--key-file: the secret in %s seems to hold a comment; give that a line of its own", file)
	}
	return checked(file, values[IDVariable], secret)
}

func checked(place, id, secret string) (Key, error) {
	switch {
	case id == "" || secret == "":
		return Key{}, fault.Invalid("%s must set both %s and %s", place, IDVariable, SecretVariable)
	case !validID.MatchString(id):
		return Key{}, fault.Invalid("%s %s", IDVariable, idAdvice)
	}
	return Key{ID: id, Secret: secret, Tables: Everything}, nil
}
