package azure

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"icebergfs/internal/storage/objects"
)

func properties(text string) map[string]string {
	p := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		p["adls."+name] = value
	}
	return p
}

// Locate does no I/O, so no host here is reached.
func TestWhichServerGetsWhichCredentials(t *testing.T) {
	const usual, foreign = "abfss://c@acct.dfs.core.windows.net/k", "abfss://c@acct.test.invalid/k"
	const blob = "https://acct.blob.core.windows.net "
	for _, c := range []struct{ uri, own, vended, want string }{
		{usual, "anon=false", "", blob + "a token from Azure's default credential chain"},
		{usual, "anon=true", "", blob + "no credentials"},
		{usual, "tenant-id=t client-id=i client-secret=hunter2", "", blob + "a token from the Entra application i"},
		{"wasb://c@acct.blob.core.windows.net/k", "auth.shared-key.account.name=acct auth.shared-key.account.key=a2V5", "", blob + "the account key"},
		{"abfs://c/k", "account-name=acct sas-token=?sig=hunter2", "", blob + "the SAS token in adls.sas-token"},
		{usual, "account-key=a2V5", "sas-token.acct.dfs.core.windows.net=sig=hunter2", blob + "the adls.sas-token.acct.dfs.core.windows.net that the catalog vended"},
		{usual, "anon=true", "sas-token.other=sig=hunter2", blob + "no credentials"},
		{"abfss://ws@onelake.dfs.fabric.microsoft.com/k", "token=hunter2", "", "https://onelake.blob.fabric.microsoft.com the token in adls.token"},
		{usual, "connection-string=AccountName=acct;AccountKey=a2V5;EndpointSuffix=core.chinacloudapi.cn", "", "https://acct.blob.core.chinacloudapi.cn the account key"},
		{usual, "token=hunter2 blob-storage-authority=127.0.0.1:1 blob-storage-scheme=http", "", "http://127.0.0.1:1/acct the token"},
		{usual, "anon=false", "connection-string.acct=http://127.0.0.1:1/acct sas-token.acct=sig=hunter2", "http://127.0.0.1:1/acct the adls.sas-token.acct"},
		{foreign, "sas-token.acct.test.invalid=sig=hunter2", "", "https://acct.test.invalid the SAS token"},
		{"abfss://acct.dfs.core.windows.net/c/k", "token=hunter2", "", blob + "the token"},

		{"abfss://acct.test.invalid/c/k", "token=hunter2", "", "not one of Azure's hosts"},
		{"abfss://acct.dfs.core.windows.net/", "token=hunter2", "", "an Azure location is"},
		{usual, "client-id=i", "", "set adls.client-secret"},
		{usual, "token-credential-provider=com.example.Mine", "", "adls.token-credential-provider changes whose"},
		{foreign, "token=hunter2", "", "not one of Azure's hosts"},
		{foreign, "anon=false", "sas-token.acct=sig=hunter2", "not one of Azure's hosts"},
		{"abfss://c@test.invalid:1#.dfs.core.windows.net/k", "token=hunter2", "", "an Azure location is"},
		{usual, "token=hunter2", "account-host=test.invalid", "vends no credentials"},
		{usual, "account-name=other account-key=a2V5", "", `is for "other"`},
		{usual, "account-key=hunter2!", "", "not base64"},
		{usual, "connection-string=UseDevelopmentStorage=true", "", "AccountName or a BlobEndpoint"},
		{usual, "sas-token=hunter2", "", "not a SAS token"},
		{usual + "?sv=1&sig=hunter2", "anon=true", "", "go in properties"},
		{"abfs://c/k", "token=hunter2", "", "adls.account-name"},
	} {
		own := properties(c.own)
		o, err := Dialect{}.Locate(c.uri, objects.Settings{Vended: properties(c.vended), Configured: maps.Clone(own), Own: own})
		got := fmt.Sprint(err)
		if err == nil {
			got = o.Endpoint + " " + o.Login.Name
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s with %s and %s: got %q, want %q", c.uri, c.own, c.vended, got, c.want)
		}
	}
}

// Azurite has no hierarchical namespace, and never encodes a name.
func TestAListingOfDirectoriesAndOddNames(t *testing.T) {
	entries, next, err := Dialect{}.Listed([]byte("\uFEFF" + `<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>
		<Blob><Name>t/a</Name><Properties><Content-Length>0</Content-Length></Properties></Blob>
		<BlobPrefix><Name>t/a/</Name></BlobPrefix>
		<Blob><Name>t/empty</Name><Properties><ResourceType>directory</ResourceType></Properties></Blob>
		<Blob><Name Encoded="true">t/%01</Name><Properties><Content-Length>7</Content-Length></Properties></Blob>
		</Blobs><NextMarker>more</NextMarker></EnumerationResults>`))
	var got []string
	for _, entry := range entries {
		got = append(got, fmt.Sprint(entry.Name, " ", entry.IsDir, " ", entry.Size))
	}
	if strings.Join(got, ",") != "t/a/ true 0,t/empty true 0,t/\x01 false 7" || next != "more" || err != nil {
		t.Errorf("got %q, %q, %v", got, next, err)
	}
}
