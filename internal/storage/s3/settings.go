package s3

import (
	"cmp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage/login"
	"icebergfs/internal/storage/login/awskeys"
	"icebergfs/internal/storage/objects"
)

// settings are what the properties say about S3.
type settings struct {
	connection
	keys          aws.Credentials // from properties, the user's or the catalog's
	keysVended    bool
	ownEndpoint   string // s3.endpoint as the user set it
	signsRemotely bool
	requesterPays bool
	styleUnset    bool // no property says whether the bucket goes in the host or in the path
}

// A connection is the settings that need a client of their own. Keys are not
// among them, since a catalog may vend new ones for each table.
type connection struct {
	login                   awskeys.Settings
	endpoint, proxy, bundle string
	anonymous, virtualHosts bool
	connectTimeout          time.Duration
}

// readKeys takes all three parts from one place: a token fits only its own key.
func readKeys(p objects.Settings) (aws.Credentials, error) {
	for _, layer := range p.Layers() {
		for _, prefix := range []string{"s3.", "client."} {
			keys := aws.Credentials{
				AccessKeyID:     layer[prefix+"access-key-id"],
				SecretAccessKey: layer[prefix+"secret-access-key"],
				SessionToken:    layer[prefix+"session-token"],
			}
			if keys.HasKeys() {
				return keys, nil
			}
			if keys.AccessKeyID+keys.SecretAccessKey != "" {
				return keys, fault.Invalid("set both %saccess-key-id and %[1]ssecret-access-key, or neither", prefix)
			}
		}
	}
	return aws.Credentials{}, nil
}

func readSettings(p objects.Settings) (s settings, err error) {
	s.login.Region = cmp.Or(p.Get("s3.region", "client.region"), p.Get("client.assume-role.region", "glue.region", "rest.signing-region"))
	s.login.Profile = p.Get("s3.profile-name", "client.profile-name")
	s.bundle = p.Own["ssl.cabundle"]
	var pathStyle, signs, maySign, javaPays bool
	var errs [11]error
	s.keys, errs[0] = readKeys(p)
	s.endpoint, errs[1] = p.URL("s3.endpoint")
	s.ownEndpoint, errs[2] = p.OnlyOwn().URL("s3.endpoint")
	s.proxy, errs[3] = p.URL("s3.proxy-uri")
	s.anonymous, errs[4] = p.Flag("s3.anonymous", false)
	pathStyle, errs[5] = p.Flag("s3.path-style-access", true)
	s.virtualHosts, errs[6] = p.Flag("s3.force-virtual-addressing", !pathStyle)
	signs, errs[7] = p.Flag("s3.remote-signing-enabled", p.Get("s3.signer") != "")
	maySign, errs[8] = p.OnlyOwn().Flag("s3.remote-signing-enabled", true)
	javaPays, errs[9] = p.Flag("s3.requester-pays-enabled", false)
	s.requesterPays, errs[10] = p.Flag("s3.requester-pays", javaPays)
	if err := cmp.Or(errs[:]...); err != nil {
		return s, err
	}
	if text := p.Get("s3.connect-timeout"); text != "" {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || !(seconds > 0) {
			return s, fault.Invalid("s3.connect-timeout is %q, and must be a number of seconds", text)
		}
		s.connectTimeout = time.Duration(min(seconds, 3600) * float64(time.Second))
	}
	s.keysVended = s.keys.HasKeys() && s.keys.AccessKeyID == cmp.Or(p.Vended["s3.access-key-id"], p.Vended["client.access-key-id"])
	role := awskeys.JavaRole(p.Get)
	role.ARN = cmp.Or(p.Get("s3.role-arn", "client.role-arn"), role.ARN)
	role.Session = cmp.Or(p.Get("s3.role-session-name", "client.role-session-name"), role.Session)
	if role.ARN != "" && !s.keysVended {
		s.login.Role, s.login.Keys, s.keys = role, s.keys, aws.Credentials{}
	}
	hasOwnLogin := s.keys.HasKeys() || s.anonymous || s.login.Profile+role.ARN != ""
	s.signsRemotely = signs && maySign && !hasOwnLogin
	s.styleUnset = p.Get("s3.path-style-access", "s3.force-virtual-addressing") == ""
	if s.keysVended || s.signsRemotely {
		return s, nil
	}
	return s, cmp.Or(login.AWS.Check(p.Layers()...), login.S3.Check(p.Layers()...))
}
