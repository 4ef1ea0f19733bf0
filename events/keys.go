package events

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events/desired"
)

// Keys is a kind of key that can be rotated.
type Keys string

// The kinds of key.
const (
	// KeysCA are the CAs of the cluster, of etcd and of the front proxy, which are rotated as one.
	KeysCA             Keys = "ca"
	KeysServiceAccount Keys = "service-account-key"
	KeysEncryption     Keys = "encryption-key"
)

// AllKeys has every kind.
var AllKeys = []Keys{KeysCA, KeysServiceAccount, KeysEncryption}

// A Pass is one round of a rotation over the whole cluster.
type Pass string

// The passes of a rotation.
const (
	PassTrust Pass = "trust" // accept the new key beside the old
	PassIssue Pass = "issue" // use the new one
	PassDrop  Pass = "drop"  // accept no other
)

// Passes has them in order.
var Passes = []Pass{PassTrust, PassIssue, PassDrop}

// Before reports whether p comes before another. No pass at all comes before the first.
func (p Pass) Before(other Pass) bool { return slices.Index(Passes, p) < slices.Index(Passes, other) }

// Next is the pass after p. The last is followed by itself.
func (p Pass) Next() Pass { return Passes[min(slices.Index(Passes, p)+1, len(Passes)-1)] }

// The checks of a rotation. A [Waiver] can name all but the first.
const (
	// CheckKeys is that no program gets a key before its peers accept it, or loses one that they use.
	CheckKeys = "keys"
	// CheckOldKeys is that nothing else may still need the key that is to be dropped.
	CheckOldKeys = "old-keys"
	// CheckUnlisted is that the manifest lists every Node, since only those get a new CA.
	CheckUnlisted = "unlisted-nodes"
)

// A Keyring is what a host's files show of one kind of key. It has ids, and no key.
type Keyring struct {
	// Uses are the keys that it signs or encrypts with, or that have signed its certificates.
	Uses []string `json:"uses,omitempty"`
	// Accepts are those that all its programs accept, in order. Partly is set if some accept more.
	Accepts []string `json:"accepts,omitempty"`
	Partly  bool     `json:"partly,omitempty"`
	// Next is the new key that a control plane keeps for a rotation.
	Next string `json:"next,omitempty"`
	// Unfit says why pawl cannot rotate these keys, if it cannot.
	Unfit string `json:"unfit,omitempty"`
}

// Keyrings has one for each kind of key that a host holds.
type Keyrings map[Keys]Keyring

// Reached is the last pass of a rotation to a key that the host has been through, if any.
func (k Keyring) Reached(key string) Pass {
	switch {
	case !slices.Contains(k.Accepts, key):
		return ""
	case !slices.Equal(k.Uses, []string{key}):
		return PassTrust
	case len(k.Accepts) > 1 || k.Partly:
		return PassIssue
	}
	return PassDrop
}

// Lacks returns those of some keys that it does not accept.
func (k Keyring) Lacks(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(k.Accepts, key) })
}

// CutOffFrom reports whether either of two hosts refuses the other.
func (k Keyring) CutOffFrom(peer Keyring) bool {
	return len(k.Lacks(peer.Uses))+len(peer.Lacks(k.Uses)) > 0
}

// A Rotation is a change of one kind of key, at one pass.
type Rotation struct {
	Keys Keys `json:"keys"`
	// Key is the id of the new key. It is empty until a step has made that.
	Key  string `json:"key,omitempty"`
	Pass Pass   `json:"pass,omitempty"`
}

// Restarts lists the static pods of kubeadm's that must read the pass's files afresh.
// etcd reads its own certificate at each handshake, and its CAs only as it starts.
func (r Rotation) Restarts() []Part {
	switch {
	case r.Keys == KeysEncryption:
		return []Part{PartAPIServer}
	case r.Keys == KeysServiceAccount:
		return []Part{PartAPIServer, PartControllerManager}
	case r.Pass == PassIssue:
		return []Part{PartAPIServer, PartControllerManager, PartScheduler}
	}
	return []Part{PartAPIServer, PartControllerManager, PartScheduler, PartEtcd}
}

// Aim spells it as an [Operation] does, and [Operation.Rotation] reads it back.
func (r Rotation) Aim() string { return string(r.Keys) + ":" + string(r.Pass) + ":" + r.Key }

// Rotation is what a rekey was to bring.
func (o Operation) Rotation() Rotation {
	keys, rest, _ := strings.Cut(o.Aim, ":")
	pass, key, _ := strings.Cut(rest, ":")
	return Rotation{Keys(keys), key, Pass(pass)}
}

// CutRekey reports whether a rekey may have left the host's keys half written.
func (o Operation) CutRekey() bool { return o.Kind == Rekey && o.Progress == Begun }

// Published is the cluster's record of a rotation, with the last pass that has ended on every node.
type Published struct {
	Rotation
	// Since is when pods began to get the new key: a CA after the first pass, and tokens after the second.
	Since time.Time `json:"since,omitzero"`
}

// A HolderSurvey asks for [Holders]. To list every pod is costly, so it is
// answered only with a census, and once the last pass is all that is left.
type HolderSurvey struct {
	Keys Keys `json:"keys"`
	// Allowed is the manifest's rollout.deleteEmptyDirData.
	Allowed desired.Namespaces `json:"allowed,omitempty"`
	// LeftBehind names the Nodes that the run goes on without. Their pods do not count.
	LeftBehind []string `json:"leftBehind,omitempty"`
}

// Holders are what may still need an old key, beside the nodes' own programs.
type Holders struct {
	// Pods are those that pawl may restart, and Nodes the first that run one.
	Pods  Sample   `json:"pods,omitzero"`
	Nodes []string `json:"nodes,omitempty"`
	// Spared are the pods that a restart would cost something, and Tokens the Secrets of long-lived tokens.
	Spared Sample `json:"spared,omitzero"`
	Tokens Sample `json:"tokens,omitzero"`
	// LeftBehind is the survey's: the Nodes whose pods were not counted.
	LeftBehind []string `json:"leftBehind,omitempty"`
}

// A Sample names the first of some objects as NAMESPACE/NAME, and counts the rest.
type Sample struct {
	Names []string `json:"names,omitempty"`
	More  int      `json:"more,omitempty"`
}

const maxSampled = 20

// Add counts one more.
func (s *Sample) Add(namespace, name string) {
	if len(s.Names) < maxSampled {
		s.Names = append(s.Names, namespace+"/"+name)
	} else {
		s.More++
	}
}

func (s Sample) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s and %d more", strings.Join(s.Names, ", "), s.More), " and 0 more")
}

// RotationStatus is a rotation in progress. Its pass is the one that has yet to end.
type RotationStatus struct {
	Rotation
	// Left names the nodes that have yet to go through that.
	Left []string `json:"left,omitempty"`
}

// CAMaker is the organization of the CAs that a rotation makes. Their subject's serial number
// is the cluster's identity, and its unit the id that the three of one rotation share.
const CAMaker = "pawl"

// ClusterOf returns the identity of the cluster that a CA is of. That is the SHA-256 of the
// public key of its first CA, which each later one carries on.
func ClusterOf(ca *x509.Certificate) string {
	if slices.Equal(ca.Subject.Organization, []string{CAMaker}) && len(ca.Subject.SerialNumber) == 2*sha256.Size {
		return ca.Subject.SerialNumber
	}
	sum := sha256.Sum256(ca.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}
