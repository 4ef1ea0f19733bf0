package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

// inboxWait is how long it takes to notice that the last delivery was lost.
const inboxWait = 15 * time.Second

// These are JetStream's acknowledgements, which go to a delivery's reply subject. The inbox
// keeps only that subject, since a message may be megabytes long.
const (
	ackDone       = "+ACK"
	ackInProgress = "+WPI"
)

// InboxOptions say how to read the inbox.
type InboxOptions struct {
	Log *slog.Logger
	// TrustNames is true if NATS permissions let each user publish to
	// pawl.desired.<cluster>.<name> only under their own name.
	TrustNames bool
}

// Input is an event from the inbox. It stays there until it is acknowledged.
type Input struct {
	events.Event
	// Stored is when the inbox took it, and Size its length in bytes.
	Stored   time.Time
	Size     int
	box      *inbox
	position uint64
}

// Own returns an input that the controller gives itself. It is in no inbox, and only one may be queued at a time.
func Own(e events.Event) Input { return Input{Event: e} }

// IsOwn reports whether it is from [Own].
func (in Input) IsOwn() bool { return in.box == nil }

// Same reports whether both inputs are the same message of the inbox. Event ids cannot show
// this, since publishers choose them.
func (in Input) Same(other Input) bool { return in.position == other.position }

// Ack removes the input from the inbox.
func (in Input) Ack() error {
	if in.box == nil {
		return nil
	}
	reply, pending := in.box.unacked.LoadAndDelete(in.position)
	if !pending {
		return nil
	}
	return in.box.conn.Publish(reply.(string), []byte(ackDone))
}

type inbox struct {
	*Client
	InboxOptions
	handle func(Input)
	// unacked has the latest reply subject of each input that is not yet acknowledged, by position.
	unacked sync.Map
}

var errDeliveryLost = errors.New("a delivery was lost")

// Inbox passes each input to handle, in order, until ctx ends. Only the holder of the lease
// may call it. A report that is not a valid event for its subject is dropped.
func (c *Client) Inbox(ctx context.Context, options InboxOptions, handle func(Input)) error {
	box := &inbox{Client: c, InboxOptions: options, handle: handle}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go box.extendAckDeadlines(ctx)
	for {
		if err := box.read(ctx); !errors.Is(err, errDeliveryLost) {
			return fmt.Errorf("reading the inbox: %w", err)
		}
	}
}

// extendAckDeadlines stops NATS from redelivering inputs that are only waiting their turn.
// Redeliveries go out first, so a large backlog would delay every new input.
func (b *inbox) extendAckDeadlines(ctx context.Context) {
	for ticks := time.Tick(inboxWait / 3); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			for _, reply := range b.unacked.Range {
				_ = b.conn.Publish(reply.(string), []byte(ackInProgress)) // if it is lost, a copy comes
			}
		}
	}
}

func (b *inbox) read(ctx context.Context) error {
	consumer, err := b.replaceConsumer(ctx)
	if err != nil {
		return err
	}
	var delivered uint64
	return b.consume(ctx, consumer, func(msg jetstream.Msg) error {
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		delivered++
		// A gap means that a delivery was lost. NATS would send it again later, by
		// when a newer manifest may have overtaken it.
		if meta.Sequence.Consumer > delivered {
			return errDeliveryLost
		}
		position := meta.Sequence.Stream
		if _, again := b.unacked.Swap(position, msg.Reply()); again {
			return nil
		}
		in := Input{Stored: meta.Timestamp, Size: len(msg.Data()), box: b, position: position}
		id := fmt.Sprintf("inbox-%d-%x", position, meta.Timestamp.UnixMilli())
		in.Event, err = (inboxMessage{msg.Subject(), msg.Headers(), msg.Data(), id, b.TrustNames}).decode()
		if err != nil {
			b.Log.Warn("dropping a message from the inbox", "subject", msg.Subject(), "error", err)
			return in.Ack()
		}
		b.handle(in)
		return nil
	})
}

// replaceConsumer replaces the inbox's consumer. The new one gets what was left
// unacknowledged at once and in order, and has a name that a frozen controller
// cannot pull from when it wakes.
func (b *inbox) replaceConsumer(ctx context.Context) (jetstream.Consumer, error) {
	stream, err := b.stream(ctx, inboxStream)
	if err != nil {
		return nil, err
	}
	names := stream.ConsumerNames(ctx)
	for name := range names.Name() {
		if err := stream.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, err
		}
	}
	if err := names.Err(); err != nil {
		return nil, err
	}
	return stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:       "controller-" + newID(),
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       inboxWait,
		MaxAckPending: -1,
		MemoryStorage: true,
	})
}
