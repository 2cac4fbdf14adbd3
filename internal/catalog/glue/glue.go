// Package glue finds tables in the AWS Glue Data Catalog. It makes its four
// calls as signed JSON, since the generated client would dwarf them.
package glue

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/catalog/webapi"
)

type registry struct {
	*webapi.Client
	signer    *webapi.Signer
	endpoint  string
	catalogID string
	attempts  int // 0 for the usual number
}

// Open reads the glue.* properties. It makes no request.
func Open(ctx context.Context, p settings.Properties, counters *metrics.Set) (catalog.Registry, error) {
	signer, err := webapi.NewSigner(ctx, "glue", p, "glue.", "glue.region")
	if err != nil {
		return nil, err
	}
	endpoint := cmp.Or(p["glue.endpoint"], os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(signer.Config.BaseEndpoint))
	if endpoint == "" {
		endpoint = defaultEndpoint(ctx, signer.Config.Region)
	}
	if err := webapi.CheckURL("glue.endpoint", endpoint); err != nil {
		return nil, err
	}
	r := &registry{
		Client: webapi.New(&tls.Config{RootCAs: signer.Authorities()}, p.Secrets(), counters),
		signer: signer, endpoint: strings.TrimRight(endpoint, "/") + "/", catalogID: p["glue.id"],
	}
	if text := p["glue.max-retries"]; text != "" {
		retries, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return nil, fault.Invalid("glue.max-retries is %q, and must be a whole number", text)
		}
		r.attempts = int(retries) + 1
	}
	return r, nil
}

// defaultEndpoint asks STS's client, which is linked anyway, for the domain of
// the region's partition. It returns "" for a region that is no valid name.
func defaultEndpoint(ctx context.Context, region string) string {
	sibling, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &region})
	if err != nil {
		return ""
	}
	service := "glue"
	if strings.EqualFold(os.Getenv("AWS_USE_FIPS_ENDPOINT"), "true") {
		service = "glue-fips"
	}
	return "https://" + service + strings.TrimPrefix(sibling.URI.Host, "sts")
}

// input has the fields of all four calls.
type input struct {
	CatalogID    string `json:"CatalogId,omitempty"`
	DatabaseName string `json:",omitempty"`
	Name         string `json:",omitempty"`
	NextToken    string `json:",omitempty"`
	MaxResults   int    `json:",omitempty"`
}

type table struct {
	Name, TableType, ViewOriginalText string
	Parameters                        map[string]string
}

func (t table) isIceberg() bool { return strings.EqualFold(t.Parameters["table_type"], "iceberg") }

func (r *registry) List(ctx context.Context, namespace catalog.Name) ([]catalog.Entry, error) {
	if len(namespace) > 1 {
		return nil, catalog.NoSuch(namespace)
	}
	action := "GetTables"
	if len(namespace) == 0 {
		action = "GetDatabases"
	}
	var entries []catalog.Entry
	err := webapi.Pages(func(token string) (string, error) {
		var page struct {
			DatabaseList []struct{ Name string }
			TableList    []table
			NextToken    string
		}
		err := r.call(ctx, action, input{DatabaseName: namespace.String(), NextToken: token}, &page)
		for _, database := range page.DatabaseList {
			entries = append(entries, catalog.Entry{Name: database.Name})
		}
		for _, table := range page.TableList {
			if isView := catalog.IsHiveView(table.TableType); isView || table.isIceberg() {
				entries = append(entries, catalog.Entry{Name: table.Name, IsTable: true, IsView: isView})
			}
		}
		return page.NextToken, err
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (r *registry) Locate(ctx context.Context, name catalog.Name) (string, error) {
	if len(name) != 2 {
		return "", catalog.NoSuch(name)
	}
	var out struct{ Table table }
	err := r.call(ctx, "GetTable", input{DatabaseName: name[0], Name: name[1]}, &out)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", catalog.NoSuch(name)
	case catalog.IsHiveView(out.Table.TableType):
		return "", catalog.HiveView(name, out.Table.ViewOriginalText)
	case err == nil && !out.Table.isIceberg():
		return "", fault.NotFound("%q is in Glue, but is not an Iceberg table", name)
	}
	return out.Table.Parameters["metadata_location"], err
}

// CheckNamespace succeeds if the keys are valid but a policy denies the call,
// since that user may still have the right to read a table in the namespace.
func (r *registry) CheckNamespace(ctx context.Context, namespace catalog.Name) error {
	var err error
	switch len(namespace) {
	case 0:
		err = r.call(ctx, "GetDatabases", input{MaxResults: 1}, new(struct{}))
	case 1:
		err = r.call(ctx, "GetDatabase", input{Name: namespace[0]}, new(struct{}))
	default:
		return catalog.NoSuch(namespace)
	}
	if _, ok := errors.AsType[notAllowed](err); ok {
		return nil
	}
	return err
}

// notAllowed is a refusal by a policy, as opposed to one of the keys themselves.
type notAllowed struct{ error }

func (e notAllowed) Unwrap() error { return e.error }

func (r *registry) call(ctx context.Context, action string, in input, out any) error {
	in.CatalogID = r.catalogID
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request := webapi.Request{Method: http.MethodPost, URL: r.endpoint, Body: body, Signer: r.signer, Attempts: r.attempts, Header: http.Header{
		"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"AWSGlue." + action},
	}}
	response, err := r.Do(ctx, request)
	if err != nil {
		return err
	}
	if response.Status == http.StatusOK {
		return response.Decode(out)
	}
	switch kind, _ := response.Problem(); {
	case kind == "EntityNotFoundException":
		return fault.NotFound("Glue %s: %s", action, response.Explain())
	case kind == "AccessDeniedException":
		return notAllowed{fault.Denied("Glue %s: %s", action, response.Explain())}
	case response.BlamesKeys():
		return fault.Denied("Glue %s: %s. Check the AWS keys and glue.region", action, response.Explain())
	case response.Status == http.StatusNotFound: // not Glue's way to say that a table is missing
		return errors.New(response.Explain() + ". Check glue.endpoint")
	}
	return response.Err()
}
