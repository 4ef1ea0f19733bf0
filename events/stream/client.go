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
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	logStream   = "PAWL_LOG"
	inboxStream = "PAWL_INBOX"
	filesStream = "PAWL_FILES"
	textsStream = "PAWL_TEXTS"
	headsBucket = "pawl-heads"

	// format is the version of the streams' layout and of the hash chain.
	format    = "1"
	formatKey = "pawl.format"
	storeKey  = "pawl.store"

	// maxPart is the most that goes into one message, under NATS's 1 MiB.
	maxPart = 512 << 10
	// maxWaiting is how many inputs may wait on one subject. More are refused.
	maxWaiting = 50_000
	// callTimeout bounds one exchange with the server. It allows for a slow fsync.
	callTimeout = 30 * time.Second

	// maxPageReads is small because NATS finishes reading a page before it handles anything else
	// from the connection, such as the renewal of a lease.
	maxPageReads = 2
	maxLastReads = 32
	maxPublishes = 128
)

// ErrNoLog means that no controller has yet made pawl's streams on this server.
var ErrNoLog = errors.New("the server has no log of pawl's: start a controller first")

// ErrFormat means that a later version of pawl made the streams.
var ErrFormat = errors.New("use a newer pawl")

// Client is one service's or operator's access to the streams. It is safe for
// concurrent use.
type Client struct {
	// As, if set, is the name under which an operator's requests are published. Set it before use.
	As string

	conn     *nats.Conn
	js       jetstream.JetStream
	reader   reader
	store    string
	replicas int
	// These limit the calls in flight. A backlog then waits here, where no timeout is running that
	// would cause it to be sent again.
	appends, publishes, pageReads, lastReads *semaphore.Weighted
}

// Create makes those of pawl's streams that are missing, and opens them. With
// zero replicas, they get three on a NATS cluster and one on a lone server.
func Create(ctx context.Context, conn *nats.Conn, replicas int) (*Client, error) {
	return create(ctx, conn, replicas, jetstream.FileStorage)
}

// CreateEmbedded is [Create] for a server that lives as long as one command. It
// keeps the [Confidential] streams in memory, so that no secret reaches the disk.
func CreateEmbedded(ctx context.Context, conn *nats.Conn) (*Client, error) {
	return create(ctx, conn, 1, jetstream.MemoryStorage)
}

// Confidential names the streams that may hold secrets. The next run sends again
// whatever it needs of them.
func Confidential() []string { return []string{inboxStream, filesStream, textsStream} }

func create(ctx context.Context, conn *nats.Conn, replicas int, confidential jetstream.StorageType) (*Client, error) {
	c := Visit(conn)
	_, err := c.bucket(ctx, headsBucket)
	if err := checkServer(conn); err != nil {
		return nil, err
	}
	if replicas == 0 && conn.ConnectedClusterName() != "" {
		replicas = 3
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		_, err = c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: headsBucket, Replicas: replicas})
	}
	if err != nil {
		return nil, fmt.Errorf("making bucket %s: %w", headsBucket, err)
	}
	// The log is created last, so a client that finds it can rely on the other streams.
	for _, cfg := range []jetstream.StreamConfig{{
		Name:                 inboxStream,
		Subjects:             []string{events.DesiredSubject(">"), events.ReportSubject(events.Any, "*")},
		Retention:            jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject:    maxWaiting,
		Discard:              jetstream.DiscardNew,
		DiscardNewPerSubject: true,
	}, {
		Name:              filesStream,
		Subjects:          []string{partSubject(events.Any, "*", "*")},
		MaxMsgsPerSubject: 1,
	}, {
		Name:              textsStream,
		Subjects:          []string{textSubject(events.Any, "*")},
		MaxMsgsPerSubject: 1,
	}, {
		Name:               logStream,
		Subjects:           []string{events.LogSubjects(events.Any)},
		RePublish:          &jetstream.RePublish{Source: "pawl.log.>", Destination: "pawl.stored.>"},
		AllowAtomicPublish: true,
		AllowDirect:        true,
		Discard:            jetstream.DiscardNew, // a limit that is set later must not delete the oldest events
		DenyDelete:         true,
		DenyPurge:          confidential == jetstream.MemoryStorage, // only a served log is archived
		Metadata:           map[string]string{formatKey: format, storeKey: newID()},
	}} {
		cfg.Replicas = replicas
		if slices.Contains(Confidential(), cfg.Name) {
			cfg.Storage = confidential
		}
		_, err := c.stream(ctx, cfg.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = c.js.CreateStream(ctx, cfg)
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return nil, fmt.Errorf("making stream %s: %w", cfg.Name, err)
		}
	}
	if err := c.checkAtomic(ctx); err != nil {
		return nil, err
	}
	return Open(ctx, conn)
}

// Open connects to pawl's streams, which it reads through the JetStream API.
func Open(ctx context.Context, conn *nats.Conn) (*Client, error) {
	c := Visit(conn)
	log, err := c.stream(ctx, logStream)
	if err := checkServer(conn); err != nil {
		return nil, err
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, ErrNoLog
	case err != nil:
		return nil, fmt.Errorf("opening stream %s: %w", logStream, err)
	}
	cfg := log.CachedInfo().Config
	if cfg.Metadata[formatKey] != format {
		return nil, fmt.Errorf("the log has format %q, and this pawl reads format %s: %w", cfg.Metadata[formatKey], format, ErrFormat)
	}
	c.reader, c.store, c.replicas = directReader{c}, cfg.Metadata[storeKey], cfg.Replicas
	return c, nil
}

// Visit returns a client that reads the log by asking a controller. It uses no
// JetStream API, so NATS permissions can limit it to some clusters.
func Visit(conn *nats.Conn) *Client {
	js, _ := jetstream.New(conn, jetstream.WithDefaultTimeout(callTimeout)) // it fails only on a bad option
	c := &Client{
		conn: conn, js: js,
		appends: semaphore.NewWeighted(maxAppends), publishes: semaphore.NewWeighted(maxPublishes),
		pageReads: semaphore.NewWeighted(maxPageReads), lastReads: semaphore.NewWeighted(maxLastReads),
	}
	c.reader = controllerReader{c}
	return c
}

// StoreID identifies this log among all others, such as one on another laptop.
func (c *Client) StoreID() string { return c.store }

const contentType = "Content-Type"

func message(subject string, e events.Event) (*nats.Msg, error) {
	body, err := e.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return &nats.Msg{Subject: subject, Data: body, Header: nats.Header{contentType: {events.ContentType}}}, nil
}

func (c *Client) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	return hedgedRead(ctx, func(ctx context.Context) (jetstream.Stream, error) { return c.js.Stream(ctx, name) })
}

func (c *Client) bucket(ctx context.Context, name string) (jetstream.KeyValue, error) {
	return hedgedRead(ctx, func(ctx context.Context) (jetstream.KeyValue, error) { return c.js.KeyValue(ctx, name) })
}

// last returns a subject's last message, or nil. Unlike a direct read, it comes
// from the stream's leader, and never from a replica that lags.
func (c *Client) last(ctx context.Context, stream, subject string) (*storedMessage, error) {
	if err := c.lastReads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.lastReads.Release(1)
	request, _ := json.Marshal(map[string]string{"last_by_subj": subject}) // plain data
	msg, err := hedgedRead(ctx, func(ctx context.Context) (*nats.Msg, error) {
		return c.conn.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+stream, request)
	})
	if err != nil {
		return nil, err
	}
	var reply struct {
		Message *storedMessage      `json:"message"`
		Error   *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return nil, err
	}
	if reply.Error != nil && reply.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return nil, reply.Error
	}
	return reply.Message, nil
}

// unsubscribe can fail only on a closed connection, which has no subscriptions.
func unsubscribe(sub *nats.Subscription) { _ = sub.Unsubscribe() }

// HasLog reports whether a log can have this name: a cluster's, or [events.Fleet].
func HasLog(name string) bool { return name == events.Fleet || desired.ValidName(name) }

// clusterOf returns the third token, which is the cluster's name in all of pawl's subjects.
func clusterOf(subject string) string { return token(subject, 2) }

func token(subject string, i int) string {
	if tokens := strings.Split(subject, "."); i < len(tokens) {
		return tokens[i]
	}
	return ""
}

func newID() string { return strings.ToLower(rand.Text()) }

func hash(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
