package ssh

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Dial connects to a TCP address as seen from the host. ctx bounds only the
// dial. The error is an *Error only if SSH itself failed.
func (h *Host) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil, net.UnknownNetworkError(network)
	}
	l, err := h.pool.link(ctx, h.hop)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeouts.start)
	defer cancel()
	stream, err := l.forward(ctx, addr)
	if prohibited(err) {
		stream, err = h.relay(ctx, l, addr)
	}
	if err != nil {
		l.release()
		return nil, fmt.Errorf("dial %s from %s: %w", addr, h.hop.name, err)
	}
	return asConn(stream, l.release), nil
}

// forward opens a direct-tcpip channel.
func (l *link) forward(ctx context.Context, addr string) (io.ReadWriteCloser, error) {
	stream, err := l.client.DialContext(ctx, "tcp", addr)
	if errors.Is(err, io.EOF) || err != nil && l.ctx.Err() != nil {
		return nil, l.broken(Unreachable, err)
	}
	return stream, err
}

func prohibited(err error) bool {
	var refused *ssh.OpenChannelError
	return errors.As(err, &refused) && refused.Reason == ssh.Prohibited
}

// relayBody connects, prints the mark, and copies until either side closes.
// A background job would get /dev/null as its input, hence descriptor 4. It needs a
// subshell: bash 5.2 crashes if eval copies the descriptor from which it reads commands.
const relayBody = `exec 3<>"/dev/tcp/$host/$port" 4<&0
echo %s
cat <&3 & down=$!
cat <&4 >&3 & up=$!
wait -n || true
kill "$down" "$up" 2>/dev/null || true`

// relay reaches addr through a session, for an sshd that does not forward.
func (h *Host) relay(ctx context.Context, l *link, addr string) (io.ReadWriteCloser, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	mark := newMark()
	program, err := Script{
		Name: "tcp-relay",
		Vars: map[string]string{"host": host, "port": port},
		Body: fmt.Sprintf(relayBody, mark),
	}.render("(", "); exit") // or bash would go on to read the data as commands
	if err != nil {
		return nil, err
	}
	relayLink, release, err := h.relayLink(ctx, l)
	if err != nil {
		return nil, err
	}
	session, err := relayLink.session(ctx)
	if err != nil {
		release()
		return nil, err
	}
	r := &relayed{session: session, release: release}
	done := make(chan error, 1)
	go func() { done <- r.start(program, mark) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

// relayLink returns a further link to the host, for one relay alone. A relay lives long,
// and under a low MaxSessions it would leave scripts and other relays no session.
func (h *Host) relayLink(ctx context.Context, l *link) (relayLink *link, release func(), err error) {
	if err := l.relays.Acquire(ctx, 1); err != nil {
		return nil, nil, fmt.Errorf("sshd prohibits forwarding and all %d relays are in use: %w", maxRelays, err)
	}
	n := 0
	for !l.relaySlots[n].CompareAndSwap(false, true) {
		n = (n + 1) % maxRelays
	}
	freeSlot := func() { l.relaySlots[n].Store(false); l.relays.Release(1) }
	relayHop := *h.hop
	relayHop.id += fmt.Sprint(" lane ", n)
	relayLink, err = h.pool.link(ctx, &relayHop)
	if err != nil {
		freeSlot()
		return nil, nil, err
	}
	return relayLink, func() { relayLink.release(); freeSlot() }, nil
}

// relayed is the byte stream of a relay session.
type relayed struct {
	io.Reader
	io.Writer
	session *session
	release func()
}

// start returns once the host has connected.
func (r *relayed) start(program, mark string) error {
	stderr := newOutput(mark, 0)
	r.session.Stderr = stderr
	stdin, err := r.session.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := r.session.StdoutPipe()
	if err != nil {
		return err
	}
	if err := r.session.Start("bash -s"); err != nil {
		return err
	}
	// If this fails the session is over, and its output says why.
	_, _ = io.WriteString(stdin, program)

	lines := bufio.NewReader(stdout)
	for {
		line, err := lines.ReadSlice('\n')
		if strings.HasSuffix(string(line), mark+"\n") {
			r.Reader, r.Writer = lines, stdin
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	var exit *ssh.ExitError
	if err := r.session.Wait(); err != nil && !errors.As(err, &exit) {
		return r.session.link.broken(Unreachable, err)
	}
	hostOutput, _ := stderr.login()
	return fmt.Errorf("sshd prohibits forwarding, and bash could not connect%s", quoted(hostOutput))
}

func (r *relayed) Close() error {
	r.session.end()
	r.release()
	return nil
}

// asConn gives stream what SSH channels lack: deadlines, and a Close that does
// not wait for the peer. It calls done when the stream has ended.
func asConn(stream io.ReadWriteCloser, done func()) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, stream)
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(stream, far)
		_ = stream.Close() // ends the other copy, once it has delivered what came
		done()
		_, _ = io.Copy(io.Discard, far) // a late write must not block
	}()
	return near
}
