// Package s3 is the remote.Backend for S3 and for servers that speak its
// protocol. It is set up by PyIceberg's properties and the AWS SDK's own chain.
package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/objects"
	"icebergfs/internal/storage/remote"
)

// Backend implements remote.Service.
func (cs *Clients) Backend(access storage.Access) remote.Backend {
	return &backend{clients: cs, access: access}
}

type backend struct {
	clients *Clients
	access  storage.Access

	// ownKeysServe is set while keys from the SDK's chain stand in for a signer that failed.
	ownKeysServe atomic.Bool
}

func (b *backend) Key(ctx context.Context, uri string) (string, error) {
	c, err := b.prepare(ctx, uri, nil)
	if err != nil {
		return "", err
	}
	return "s3 " + c.preferred.endpoint + " " + c.bucket + "/" + c.key, nil
}

func (b *backend) Get(ctx context.Context, request remote.Request) (*remote.Response, error) {
	var object *s3.GetObjectOutput
	err := b.send(ctx, request.URI, func(c *call) (err error) {
		if c.key == "" {
			return errors.New("a bucket is not a file")
		}
		input := &s3.GetObjectInput{Bucket: c.target(), Key: &c.key, RequestPayer: c.payer()}
		if span := objects.Range(request); span != "" {
			input.Range = &span
		}
		if request.Version != "" {
			input.IfMatch = &request.Version
		}
		object, err = c.GetObject(ctx, input, c.options)
		if answerOf(err).status == http.StatusRequestedRangeNotSatisfiable && request.Offset < 0 {
			input.Range = nil // an empty object has no last bytes
			object, err = c.GetObject(ctx, input, c.options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	response, err := checkResponse(request, object)
	if err != nil {
		object.Body.Close()
		return nil, err
	}
	return response, nil
}

func checkResponse(request remote.Request, object *s3.GetObjectOutput) (*remote.Response, error) {
	r := &remote.Response{Body: object.Body, Version: aws.ToString(object.ETag), ModTime: aws.ToTime(object.LastModified)}
	length := int64(-1)
	if object.ContentLength != nil {
		length = *object.ContentLength
	}
	if err := objects.SetSpan(r, request.URI, aws.ToString(object.ContentRange), length); err != nil {
		return nil, err
	}
	return r, objects.Verify(request, r)
}

// Stat reads a byte instead of sending HEAD, whose refusals give no reason.
func (b *backend) Stat(ctx context.Context, uri string) (storage.Entry, error) {
	return objects.Stat(uri, func() (storage.Entry, error) {
		response, err := b.Get(ctx, remote.Request{URI: uri, Offset: -1})
		if err != nil {
			return storage.Entry{}, err
		}
		_, _ = response.Body.Read(make([]byte, 1)) // lets the connection be used again
		return storage.Entry{Size: response.Size, ModTime: response.ModTime}, response.Body.Close()
	}, func() error {
		_, _, err := b.list(ctx, remote.Listing{URI: uri}, 1)
		return err
	})
}

func (b *backend) List(ctx context.Context, listing remote.Listing) ([]storage.Entry, string, error) {
	return b.list(ctx, listing, 1000)
}

func (b *backend) list(ctx context.Context, listing remote.Listing, limit int32) (entries []storage.Entry, next string, err error) {
	uri, token := listing.URI, listing.Token
	var page *s3.ListObjectsV2Output
	var prefix string
	err = b.send(ctx, uri, func(c *call) (err error) {
		prefix = objects.Prefix(c.key)
		input := &s3.ListObjectsV2Input{
			Bucket: c.target(), Prefix: &prefix, MaxKeys: &limit,
			EncodingType: types.EncodingTypeUrl, RequestPayer: c.payer(),
		}
		if !listing.Flat {
			input.Delimiter = new("/")
		}
		if token != "" {
			input.ContinuationToken = &token
		}
		page, err = c.ListObjectsV2(ctx, input, c.options)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	if page.Name == nil && page.IsTruncated == nil {
		return nil, "", fmt.Errorf("%s: the answer is no S3 listing: check s3.endpoint", uri)
	}
	if aws.ToBool(page.IsTruncated) {
		next = aws.ToString(page.NextContinuationToken)
		if next == "" || next == token {
			return nil, "", fault.Unsupported("%s: the server cut a listing short and gave no way to go on", uri)
		}
	}
	entries, err = objects.Members(listing, prefix, keysOf(page), next)
	return entries, next, err
}

func keysOf(page *s3.ListObjectsV2Output) (keys []storage.Entry) {
	name := func(key *string) string {
		if decoded, err := url.QueryUnescape(aws.ToString(key)); err == nil && page.EncodingType == types.EncodingTypeUrl {
			return decoded
		}
		return aws.ToString(key)
	}
	for _, dir := range page.CommonPrefixes {
		keys = append(keys, storage.Entry{Name: name(dir.Prefix), IsDir: true})
	}
	for _, object := range page.Contents {
		keys = append(keys, storage.Entry{Name: name(object.Key), Size: aws.ToInt64(object.Size), ModTime: aws.ToTime(object.LastModified)})
	}
	return keys
}
