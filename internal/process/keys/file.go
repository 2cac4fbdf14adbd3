package keys

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/process/reload"
)

// Watch returns the keys of a YAML file, which it reads again when it changes, until ctx ends.
func Watch(ctx context.Context, file string, log *slog.Logger) (Ring, error) {
	latest, err := reload.Watch(ctx, log, "--keys", []string{file}, func(texts [][]byte) (map[string]Key, error) {
		warnIfShared(log, file)
		return parse(texts[0])
	})
	if err != nil {
		return nil, fault.Invalid("--keys %s: %v", file, err)
	}
	return func(id string) (Key, bool) {
		key, ok := latest()[id]
		return key, ok
	}, nil
}

type entry struct {
	ID     string   `yaml:"id"`
	Secret string   `yaml:"secret"`
	Tables []string `yaml:"tables"`
}

func parse(text []byte) (map[string]Key, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var entries []entry
	if err := decoder.Decode(&entries); err != nil && !errors.Is(err, io.EOF) {
		return nil, explain(err)
	}
	if entries == nil { // as it is for a moment while an editor saves it
		return nil, errors.New("the file is empty; to let nobody in, write []")
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("a second YAML document follows the first; join the two")
	}
	keys := map[string]Key{}
	for i, e := range entries {
		key, err := e.key()
		if err != nil {
			return nil, fmt.Errorf("key number %d: %w", i+1, err)
		}
		if _, twice := keys[key.ID]; twice {
			return nil, fmt.Errorf("two keys have the id %q", key.ID)
		}
		keys[key.ID] = key
	}
	return keys, nil
}

func (e entry) key() (Key, error) {
	key := Key{ID: e.ID, Secret: strings.TrimRight(e.Secret, "\n")} // a block scalar ends in a newline
	switch {
	case key.ID == "" || key.Secret == "":
		return key, errors.New("it needs an id and a secret; put one that begins with #, ! or & in quotes")
	case !validID.MatchString(key.ID):
		return key, errors.New("its id " + idAdvice)
	case pasted.Find(key.Secret) != "":
		return key, fmt.Errorf("its secret holds %s; type it again in plain characters", pasted.Find(key.Secret))
	case e.Tables == nil:
		return key, errors.New(`it needs tables, such as [shop/orders, "ledger/*"], or ["**"] for all`)
	}
	for _, text := range e.Tables {
		p, err := parsePattern(text)
		if err != nil {
			return key, fmt.Errorf("the table %q %w", text, err)
		}
		key.Tables = append(key.Tables, p)
	}
	return key, nil
}

// rewordings put the decoder's errors in the file's terms, and take out its values, which may be secrets.
var rewordings = []struct {
	said *regexp.Regexp
	say  string
}{
	{regexp.MustCompile(`^yaml: (unmarshal errors:\s*)?`), ""},
	{regexp.MustCompile(`unknown anchor .*|did not find expected alphabetic or numeric character`), "a value that begins with * needs quotes"},
	{regexp.MustCompile(`field ([\w-]*).* not found in type .*`), "$1 is no field of a key, which has id, secret and tables"},
	{regexp.MustCompile(`cannot unmarshal .* into \[\]string`), "tables must be a list, such as [shop/orders]"},
	{regexp.MustCompile(`cannot unmarshal .* into string`), "a value that begins with [ or { needs quotes"},
	{regexp.MustCompile(`cannot (unmarshal|decode) .*`), `the file must be a list of keys, each beginning "- id: "`},
	{regexp.MustCompile(`\n\s*`), "; "},
}

func explain(err error) error {
	text := err.Error()
	for _, r := range rewordings {
		text = r.said.ReplaceAllString(text, r.say)
	}
	return errors.New(text)
}
