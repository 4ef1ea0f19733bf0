// Package stream is pawl's JetStream client. It publishes to the inbox, appends
// to and replays the log, and carries questions between services.
package stream

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

const (
	logStream   = "PAWL_LOG"
	inboxStream = "PAWL_INBOX"
	headsBucket = "pawl-heads"

	// format is the version of the streams' layout and of the hash chain.
	format    = "1"
	formatKey = "pawl.format"
	storeKey  = "pawl.store"

	// maxPart is the most that goes into one message, under NATS's 1 MiB.
	maxPart = 512 << 10
	// callTimeout bounds one exchange with the server. It allows for a slow fsync.
	callTimeout = 30 * time.Second
)

// Client is one service's access to the streams. It is safe for concurrent use.
type Client struct {
	conn  *nats.Conn
	js    jetstream.JetStream
	log   jetstream.Stream
	heads jetstream.KeyValue
	store string
}

// Open connects to pawl's streams, and creates those that are missing.
func Open(ctx context.Context, conn *nats.Conn) (*Client, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(callTimeout))
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, js: js}
	c.log, err = c.ensureStream(ctx, jetstream.StreamConfig{
		Name:               logStream,
		Subjects:           []string{events.LogSubjects(events.Any)},
		AllowAtomicPublish: true,
		AllowDirect:        true,
		DenyDelete:         true,
		DenyPurge:          true,
		Metadata:           map[string]string{formatKey: format, storeKey: newID()},
	})
	if err != nil {
		return nil, err
	}
	metadata := c.log.CachedInfo().Config.Metadata
	if metadata[formatKey] != format {
		return nil, fmt.Errorf("the log has format %q, and this pawl reads format %s: use a newer pawl", metadata[formatKey], format)
	}
	c.store = metadata[storeKey]

	_, err = c.ensureStream(ctx, jetstream.StreamConfig{
		Name:      inboxStream,
		Subjects:  []string{events.DesiredSubject(events.Any), events.ReportSubject(events.Any, "*")},
		Retention: jetstream.WorkQueuePolicy,
	})
	if err != nil {
		return nil, err
	}
	if c.heads, err = c.ensureBucket(ctx, jetstream.KeyValueConfig{Bucket: headsBucket}); err != nil {
		return nil, err
	}
	return c, nil
}

// StoreID tells this log from every other, such as one on another laptop.
func (c *Client) StoreID() string { return c.store }

func (c *Client) ensureStream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	s, err := c.js.Stream(ctx, cfg.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = c.js.CreateStream(ctx, cfg)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		s, err = c.js.Stream(ctx, cfg.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("opening stream %s: %w", cfg.Name, err)
	}
	return s, nil
}

func (c *Client) ensureBucket(ctx context.Context, cfg jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	kv, err := c.js.KeyValue(ctx, cfg.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		kv, err = c.js.CreateKeyValue(ctx, cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("opening bucket %s: %w", cfg.Bucket, err)
	}
	return kv, nil
}

func message(subject string, e events.Event) (*nats.Msg, error) {
	body, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	return &nats.Msg{Subject: subject, Data: body, Header: nats.Header{"Content-Type": {events.ContentType}}}, nil
}

func newID() string { return strings.ToLower(rand.Text()) }

func hash(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
