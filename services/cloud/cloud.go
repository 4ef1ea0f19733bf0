// Package cloud is what the services of all clouds have in common. Each is a
// package below this one, which reads its own requests from the log, reports
// facts, and decides nothing.
package cloud

import (
	"log/slog"

	"github.com/nats-io/nats.go"
)

// Config is what a cloud's service needs.
type Config struct {
	Conn *nats.Conn
	// Log defaults to slog's.
	Log *slog.Logger
	// Getenv and Home are where the provider's usual credentials are looked for.
	Getenv func(string) string
	Home   string
	// SecretsDir, if set, replaces Getenv and Home. It has a folder for each cluster, with a file
	// for each variable, and nothing outside that folder is read.
	SecretsDir string
	// Only, if set, names the one cluster whose requests it takes.
	Only string
	// Start, if not nil, delays the handling of the log's requests until it is closed. Questions
	// are answered from the beginning.
	Start <-chan struct{}
}
