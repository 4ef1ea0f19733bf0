package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// Atomic batches came with NATS 2.12. An older server ignores the stream's setting and the
// batch's headers, and stores each event of a decision by itself.
const minMajor, minMinor = 2, 12

// ErrOldServer means that the NATS server lacks what the log needs.
var ErrOldServer = fmt.Errorf("pawl needs NATS %d.%d or later, for atomic batches", minMajor, minMinor)

// checkServer refuses an old server. Call it after an exchange, since the version is unknown while
// the client reconnects. [Client.checkAtomic] covers a server whose version cannot be read.
func checkServer(conn *nats.Conn) error {
	var major, minor int
	version := conn.ConnectedServerVersion()
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if err == nil && (major < minMajor || major == minMajor && minor < minMinor) {
		return fmt.Errorf("the NATS server is version %s, and %w: upgrade every server", version, ErrOldServer)
	}
	return nil
}

var errNotAtomic = errors.New("does not allow atomic batches")

// checkAtomic refuses a log that lacks the setting, as one does that an old server has made or has led.
func (c *Client) checkAtomic(ctx context.Context) error {
	log, err := c.stream(ctx, logStream)
	switch {
	case err != nil:
		return fmt.Errorf("opening stream %s: %w", logStream, err)
	case !log.CachedInfo().Config.AllowAtomicPublish:
		return fmt.Errorf("stream %s %w: bring every NATS server to %d.%d or later, and set allow_atomic on the stream", logStream, errNotAtomic, minMajor, minMinor)
	}
	return nil
}
