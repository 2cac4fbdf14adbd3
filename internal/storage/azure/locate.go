package azure

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"regexp"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/objects"
)

// azureHost matches the servers that Microsoft runs. A table can name any host,
// and the user's credentials go to no other unless a property names it.
var azureHost = regexp.MustCompile(`^[a-z0-9.-]+\.(core\.(windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)|storage\.azure\.net|fabric\.microsoft\.com)$`)

// A location is container@account.dfs.core.windows.net/path. fsspec also writes
// account.dfs.core.windows.net/container/path, and container/path.
type location struct{ host, account string }

// Locate reads a location and the adls.* properties.
func (Dialect) Locate(uri string, s objects.Settings) (*objects.Object, error) {
	o := &objects.Object{Service: "azure"}
	_, path, _ := strings.Cut(uri, "://")
	authority, key, _ := strings.Cut(path, "/")
	container, host, hasHost := strings.Cut(authority, "@")
	if !hasHost && strings.Contains(authority, ".") && !strings.Contains(authority, ":") { // no container's name has a dot
		host = authority
		container, key, _ = strings.Cut(key, "/")
	}
	isMalformed := container == "" || strings.ContainsAny(container, ".:?#\\") || strings.ContainsAny(host, "@?#\\")
	holdsToken := strings.Contains(key, "?") && storage.Redact(uri) != uri
	if isMalformed || holdsToken {
		return nil, fault.Invalid("an Azure location is abfss://container@account.dfs.core.windows.net/path; keys and SAS tokens go in properties")
	}
	o.Bucket, o.Key = container, key

	s = withVariables(s)
	l := location{host: strings.ToLower(host)}
	l.account, _, _ = strings.Cut(l.host, ".")
	l.account = cmp.Or(l.account, configuredAccount(s))
	if l.account == "" {
		return nil, fault.Invalid("the location names no account: write container@account.dfs.core.windows.net, or set adls.account-name")
	}
	var isOwn bool
	var err error
	o.Login, isOwn, err = l.login(s)
	if err != nil {
		return nil, err
	}
	o.Endpoint, o.Setting, err = l.endpoint(s)
	if err != nil {
		return nil, err
	}
	if isOwn {
		own, setting, err := l.endpoint(s.OnlyOwn())
		switch {
		case err != nil:
			return nil, err
		case setting != theLocation:
			o.Endpoint, o.Setting = own, setting
		case o.Setting != theLocation && !isAzure(o.Endpoint):
			return nil, objects.UnaskedEndpoint(o.Endpoint, "adls.account-host")
		}
	}
	isStranger := o.Setting == theLocation && !isAzure(o.Endpoint)
	givenForHost := s.Get(sasKey+"."+l.host) != ""
	if isStranger && !givenForHost && o.Login.Name != anonymous {
		return nil, fault.Denied("%s is not one of Azure's hosts: to send credentials there, set adls.account-host to it", l.host)
	}
	return o, nil
}

func isAzure(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && u.Scheme == "https" && azureHost.MatchString(u.Host)
}

// withVariables reads the variables of adlfs and of Azure's tools, if the user has set no adls.* property.
func withVariables(s objects.Settings) objects.Settings {
	for name := range s.Own {
		if strings.HasPrefix(name, "adls.") {
			return s
		}
	}
	add := func(to map[string]string) map[string]string {
		merged := map[string]string{
			connectionKey:       os.Getenv("AZURE_STORAGE_CONNECTION_STRING"),
			"adls.account-name": cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"), os.Getenv("AZURE_STORAGE_ACCOUNT")),
			"adls.account-key":  cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"), os.Getenv("AZURE_STORAGE_KEY")),
			sasKey:              os.Getenv("AZURE_STORAGE_SAS_TOKEN"),
		}
		maps.Copy(merged, to)
		return merged
	}
	s.Configured, s.Own = add(s.Configured), add(s.Own)
	return s
}

const connectionKey = "adls.connection-string"

// parseConnection returns a connection string's values by their names in lower case.
func parseConnection(text string) map[string]string {
	values := map[string]string{}
	for part := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(part, "=")
		values[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	return values
}

func configuredAccount(s objects.Settings) string {
	return strings.ToLower(cmp.Or(s.Get("adls.account-name", "adls.auth.shared-key.account.name"), parseConnection(s.Get(connectionKey))["accountname"]))
}

// theLocation is the setting to blame when no property names the server.
const theLocation = "the account in the location"

func (l location) endpoint(s objects.Settings) (endpoint, setting string, err error) {
	endpoint, setting = l.configuredEndpoint(s)
	if endpoint == "" {
		host := l.host
		if !strings.Contains(host, ".") {
			host = l.account + ".blob.core.windows.net"
		}
		endpoint, setting = host, theLocation
	}
	endpoint, err = objects.Endpoint(setting, endpoint)
	if isAzure(endpoint) {
		endpoint = strings.Replace(endpoint, ".dfs.", ".blob.", 1)
	}
	if strings.Contains(endpoint, "?") {
		return "", "", fault.Invalid("%s must have no query: a SAS token goes in adls.sas-token", setting)
	}
	return endpoint, setting, err
}

func (l location) configuredEndpoint(s objects.Settings) (endpoint, setting string) {
	for _, name := range []string{connectionKey + "." + l.host, connectionKey + "." + l.account} {
		if value := s.Get(name); value != "" { // Java takes it for a URL
			return cmp.Or(parseConnection(value)["blobendpoint"], value), name
		}
	}
	if account := configuredAccount(s); account == "" || account == l.account {
		switch c := parseConnection(s.Get(connectionKey)); {
		case c["blobendpoint"] != "":
			return c["blobendpoint"], connectionKey
		case c["endpointsuffix"] != "":
			return cmp.Or(c["defaultendpointsprotocol"], "https") + "://" + l.account + ".blob." + c["endpointsuffix"], connectionKey
		case s.Get("adls.account-host") != "":
			return s.Get("adls.account-host"), "adls.account-host"
		}
	}
	const authorityKey = "adls.blob-storage-authority"
	switch scheme, authority := cmp.Or(s.Get("adls.blob-storage-scheme"), "https")+"://", s.Get(authorityKey); {
	case strings.HasPrefix(authority, "."): // as in Arrow
		return scheme + l.account + authority, authorityKey
	case authority != "":
		return scheme + authority + "/" + l.account, authorityKey
	}
	return "", ""
}
