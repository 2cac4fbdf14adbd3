package httpd

import (
	"context"
	"crypto/tls"
	"log/slog"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/reload"
)

// WatchCertificate returns settings for TLS that follow two PEM files, until ctx ends.
func WatchCertificate(ctx context.Context, certificateFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	latest, err := reload.Watch(ctx, log, "--tls-cert", []string{certificateFile, keyFile}, func(texts [][]byte) (*tls.Certificate, error) {
		certificate, err := tls.X509KeyPair(texts[0], texts[1])
		return &certificate, err
	})
	if err != nil {
		return nil, fault.Invalid("--tls-cert and --tls-key: %v", err)
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return latest(), nil }}, nil
}
