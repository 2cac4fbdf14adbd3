package settings

import (
	"maps"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
)

// Properties are a catalog's settings. Keys are in lower case, and nested YAML
// keys are joined with dots. An empty value counts as unset.
type Properties map[string]string

// With returns a copy in which the values of other win.
func (p Properties) With(other map[string]string) Properties {
	merged := make(Properties, len(p)+len(other))
	maps.Copy(merged, p)
	for key, value := range other {
		if key = strings.ToLower(key); value != "" || merged[key] == "" {
			merged[key] = value
		}
	}
	return merged
}

// First returns the value of the first key that has one.
func (p Properties) First(keys ...string) string {
	for _, key := range keys {
		if p[key] != "" {
			return p[key]
		}
	}
	return ""
}

// Bool reads a truth value in any of PyIceberg's spellings. Unset is false.
func (p Properties) Bool(key string) (bool, error) {
	switch strings.ToLower(p[key]) {
	case "y", "yes", "t", "true", "on", "1":
		return true, nil
	case "", "n", "no", "f", "false", "off", "0":
		return false, nil
	}
	return false, fault.Invalid("%s is %q: it must be true or false", key, p[key])
}

// isSecret reports whether a property's value must appear in no message.
func isSecret(key string) bool {
	endings := []string{"token", "secret", "password", "credential", "authorization", "key", "credentials-json"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(key, ending) }) ||
		strings.HasPrefix(key, "adls.sas-token.") || strings.HasPrefix(key, "adls.connection-string")
}

// Secrets returns the values that must appear in no message.
func (p Properties) Secrets() []string {
	var secrets []string
	for key, value := range p {
		if isSecret(key) && value != "" {
			// Of "id:secret" or "Bearer token", the last part may be repeated alone.
			secrets = append(secrets, value, value[strings.LastIndexAny(value, ": ")+1:])
		}
	}
	return secrets
}
