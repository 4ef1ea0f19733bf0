package sshtest

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"
)

// relayName is the script by which the client dials when forwarding is off.
const relayName = "tcp-relay"

func (s *Server) directTCPIP(ctx context.Context, open ssh.NewChannel) {
	var to struct {
		Host   string
		Port   uint32
		Origin []byte `ssh:"rest"`
	}
	if s.config.NoForwarding || ssh.Unmarshal(open.ExtraData(), &to) != nil {
		_ = open.Reject(ssh.Prohibited, "open failed")
		return
	}
	peer, err := s.dial(to.Host, strconv.Itoa(int(to.Port)))
	if err != nil {
		_ = open.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	channel, requests, err := open.Accept()
	if err != nil {
		_ = peer.Close()
		return
	}
	go ssh.DiscardRequests(requests)
	splice(ctx, channel, channel, peer)
	_ = channel.Close()
}

func (s *Server) relay(ctx context.Context, channel ssh.Channel, stdin io.Reader, r Request, mark string) Reply {
	peer, err := s.dial(r.Vars["host"], r.Vars["port"])
	if err != nil {
		write(channel, "", "bash: connect: "+err.Error()+"\n")
		return Reply{Status: 1}
	}
	write(channel, mark, "")
	splice(ctx, stdin, channel, peer)
	return Reply{}
}

func (s *Server) dial(host, port string) (net.Conn, error) {
	if s.config.Forward == nil {
		return nil, errors.New("connection refused")
	}
	return s.config.Forward(net.JoinHostPort(host, port))
}

// splice copies both ways until either side ends, and closes peer.
func splice(ctx context.Context, in io.Reader, out io.Writer, peer net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = peer.Close() })()
	go func() {
		_, _ = io.Copy(peer, in)
		_ = peer.Close()
	}()
	_, _ = io.Copy(out, peer)
	_ = peer.Close()
}
