package s3

import (
	"net"
	"net/http"
	"net/url"
	"regexp"
)

// inEitherStyle sends a request with the bucket in the path and, if the server
// seems to want that, again with the bucket in the host. It remembers which worked.
//
// With a custom endpoint and no property, Java takes hosts and PyIceberg paths.
// So a catalog that names an endpoint may mean either, and Alibaba's OSS,
// among others, takes only hosts.
func (c *call) inEitherStyle(request func(*call) error) error {
	c.byHost = c.settings.styleUnset && c.needsHosts.Load()
	err := request(c)
	if c.byHost || !c.settings.styleUnset {
		return err
	}
	if reachedBucket(err) {
		c.takesPaths.Store(true)
		return err
	}
	if !c.mayNeedHosts(answerOf(err)) {
		return err
	}
	other := *c
	other.byHost = true
	if otherErr := request(&other); reachedBucket(otherErr) {
		c.needsHosts.Store(true)
		return otherErr
	}
	return err
}

func reachedBucket(err error) bool { return err == nil || answerOf(err).code == "NoSuchKey" }

func (c *call) mayNeedHosts(a answer) bool {
	server, err := url.Parse(c.endpoint)
	if err != nil || c.endpoint == "" || net.ParseIP(server.Hostname()) != nil || c.takesPaths.Load() {
		return false
	}
	isRefusal := a.status >= http.StatusMultipleChoices && !a.transient()
	return a.asksForHosts() || isRefusal && c.settings.endpoint != c.settings.ownEndpoint
}

var aboutStyle = regexp.MustCompile(`(?i)SecondLevelDomainForbidden|InvalidPathAccess|path.?style|virtual.?host`)

func (a answer) asksForHosts() bool { return aboutStyle.MatchString(a.code + " " + a.message) }
