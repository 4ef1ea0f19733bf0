package ssh

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pawl/pawl/services/internal/textfile"
)

// A listedKey is a key that someone expects, and who does.
type listedKey struct {
	key    ssh.PublicKey
	source string
}

// listing is what known_hosts says about one host. The knownhosts packages
// do not serve: they decode every key of a file, mistake an authority for the
// host's own key, and miss a first line that has a byte order mark.
type listing struct {
	keys, authorities, revoked []listedKey
}

// keyName is the name under which known_hosts lists h, and its certificate's principal.
func (h *hop) keyName() (listed, principal string) {
	host, _, _ := net.SplitHostPort(h.addr)
	return strings.ToLower(cmp.Or(h.hostKeyAlias, knownhosts.Normalize(h.addr))), strings.ToLower(cmp.Or(h.hostKeyAlias, host))
}

// readKnownHosts skips the lines that it cannot read, as ssh does.
func readKnownHosts(h *hop) (listing, error) {
	var l listing
	name, principal := h.keyName()
	for _, path := range h.knownHosts {
		text, err := textfile.Read(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return l, err
		}
		for i, line := range strings.Split(text, "\n") {
			var list *[]listedKey
			switch f := strings.Fields(line); {
			case len(f) < 3 || f[0][0] == '#':
			case f[0] == "@revoked":
				list, line = &l.revoked, strings.Join(f[2:], " ")
			case f[0] == "@cert-authority" && (matchHosts(f[1], name) || matchHosts(f[1], principal)):
				list, line = &l.authorities, strings.Join(f[2:], " ")
			case matchHosts(f[0], name):
				list, line = &l.keys, strings.Join(f[1:], " ")
			}
			if list == nil {
				continue
			}
			if key, err := parsePublicKey(line); err == nil {
				*list = append(*list, listedKey{key, fmt.Sprintf("%s:%d", path, i+1)})
			}
		}
	}
	return l, nil
}

// matchHosts matches the first field of a line: patterns, or |1|salt|hash.
func matchHosts(field, name string) bool {
	hashed, ok := strings.CutPrefix(field, "|1|")
	if !ok {
		return matchList(strings.Split(field, ","), name)
	}
	encodedSalt, hash, _ := strings.Cut(hashed, "|")
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == hash
}

func find(list []listedKey, key ssh.PublicKey) (source string, ok bool) {
	for _, listed := range list {
		if sameKey(listed.key, key) {
			return listed.source, true
		}
	}
	return "", false
}
