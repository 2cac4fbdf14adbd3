package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/url"

	"icebergfs/internal/process/keys"
	"icebergfs/internal/process/s3server"
)

// This file has the keys of the S3 endpoint, and the settings that hand one to clients.

// ring returns nil for an anonymous server with no key. shown is the key to print, with a secret only if nobody else knows it.
func (f *serveFlags) ring(ctx context.Context, log *slog.Logger) (_ keys.Ring, shown keys.Key, err error) {
	if f.Keys != "" {
		ring, err := keys.Watch(ctx, f.Keys, log)
		return ring, keys.Key{ID: "YOUR_KEY_ID", Secret: "YOUR_SECRET"}, err
	}
	key, err := keys.FromEnvironment()
	if f.KeyFile != "" {
		key, err = keys.FromFile(f.KeyFile, log)
	}
	switch {
	case err != nil:
		return nil, key, err
	case key.Secret != "":
		return keys.Only(key), keys.Key{ID: key.ID, Secret: "YOUR_SECRET"}, nil
	case f.Anonymous:
		return nil, keys.Key{ID: "anonymous", Secret: "anonymous"}, nil
	}
	key = keys.New()
	return keys.Only(key), key, nil
}

func printSettings(w io.Writer, endpoint *url.URL, bucket string, key keys.Key) {
	fmt.Fprintf(w, `Serving s3://%[1]s/ at %[2]s

# The AWS CLI, boto3 and Polars
export AWS_ENDPOINT_URL=%[2]s AWS_REGION=%[3]s
export AWS_ACCESS_KEY_ID=%[4]s AWS_SECRET_ACCESS_KEY=%[5]s
aws s3 ls s3://%[1]s/

-- DuckDB
CREATE SECRET (TYPE s3, SCOPE 's3://%[1]s/', ENDPOINT '%[6]s', URL_STYLE 'path', USE_SSL %[7]t,
  KEY_ID '%[4]s', SECRET '%[5]s');

# pandas: pd.read_parquet("%[1]s/<a view>", filesystem=s3)
from pyarrow.fs import S3FileSystem
s3 = S3FileSystem(endpoint_override="%[2]s", region="%[3]s", request_timeout=600,
  access_key="%[4]s", secret_key="%[5]s")

`, bucket, endpoint, s3server.Region, key.ID, key.Secret, endpoint.Host, endpoint.Scheme == "https")
}
