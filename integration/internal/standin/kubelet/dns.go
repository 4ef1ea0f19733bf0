package kubelet

import (
	"context"
	"encoding/binary"
	"io"
	"log"
	"net"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// hiddenDNSFile, if it is there when the kubelet starts, puts CoreDNS out of other hosts' reach, as a firewall would.
const hiddenDNSFile = "/etc/lab/dns-on-loopback"

// serveDNS answers for the node's pods of CoreDNS, which have the host's address.
func (a *agent) serveDNS(ctx context.Context, address string) {
	if exists(hiddenDNSFile) {
		address = "127.0.0.53"
	}
	log.Print("CoreDNS has stopped: ", serve(ctx, net.JoinHostPort(address, "53"), a.answerQuery))
}

// answerQuery knows one name, that of the API's Service.
func (a *agent) answerQuery(conn net.Conn) {
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	var m dnsmessage.Message
	packet := make([]byte, size)
	if _, err := io.ReadFull(conn, packet); err != nil || m.Unpack(packet) != nil || len(m.Questions) != 1 {
		return
	}
	q := m.Questions[0]
	m.Response, m.Authoritative, m.RCode, m.Additionals = true, true, dnsmessage.RCodeNameError, nil
	if strings.EqualFold(q.Name.String(), "kubernetes.default.svc."+a.opts.config.ClusterDomain+".") {
		header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
		m.RCode, m.Answers = dnsmessage.RCodeSuccess, []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{10, 96, 0, 1}}}}
	}
	if packet, err := m.Pack(); err == nil {
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...)) //nolint:gosec // one record is small
	}
}
