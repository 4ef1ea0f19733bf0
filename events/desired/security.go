package desired

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OIDC lets the API server accept an OpenID Connect provider's tokens.
type OIDC struct {
	// IssuerURL is the provider's, and starts with https://.
	IssuerURL string `json:"issuerUrl"`
	// ClientID is the audience that tokens must have.
	ClientID string `json:"clientId"`
	// UsernameClaim is the claim that names the user.
	UsernameClaim string `json:"usernameClaim,omitempty"`
	// UsernamePrefix goes before each user's name.
	UsernamePrefix string `json:"usernamePrefix,omitempty"`
	// GroupsClaim is the claim that lists the user's groups.
	GroupsClaim string `json:"groupsClaim,omitempty"`
	// GroupsPrefix goes before each group's name.
	GroupsPrefix string `json:"groupsPrefix,omitempty"`
	// RequiredClaims are claims that a token must have, with these values.
	RequiredClaims map[string]string `json:"requiredClaims,omitempty"`
	// SigningAlgorithms are those accepted.
	SigningAlgorithms []string `json:"signingAlgorithms,omitempty" decode:"commas"`
	// CA is the PEM certificates that the provider's is checked against.
	CA Text `json:"ca,omitempty"`
}

// Audit has the API server write an audit log on each control plane.
type Audit struct {
	// Policy is an audit.k8s.io/v1 Policy.
	Policy Text `json:"policy"`
	// Path is the log's file, or - for the API server's output.
	Path string `json:"path,omitempty" jsonschema:"default=/var/log/kubernetes/audit.log"`
	// MaxAge is how many days old files are kept.
	MaxAge int `json:"maxAge,omitempty" jsonschema:"minimum=1,default=30"`
	// MaxBackups is how many old files are kept.
	MaxBackups int `json:"maxBackups,omitempty" jsonschema:"minimum=1,default=3"`
	// MaxSize is the size in MB at which the file is rotated.
	MaxSize int `json:"maxSize,omitempty" jsonschema:"minimum=1,default=100"`
}

// Encryption encrypts Secrets in etcd. Once it is on, taking it out of the manifest leaves it on.
type Encryption struct {
	// Configuration names a secret that holds an EncryptionConfiguration. By default pawl makes a key, which only the control planes keep.
	Configuration string `json:"configuration,omitempty"`
	// Disabled has a new cluster store Secrets unencrypted. encryption: false is short for it.
	Disabled bool `json:"disabled,omitempty"`
}

func (e *Encryption) expand(s string) error {
	on, ok := parseBool(s)
	if !ok {
		return errors.New("must be true, false or a set of keys, such as {configuration: NAME}")
	}
	e.Disabled = !on
	return nil
}

// AsksForEncryption reports whether even a running cluster is to encrypt its Secrets.
func (c *Cluster) AsksForEncryption() bool { return c.Encryption != nil && !c.Encryption.Disabled }

// StartsEncrypted reports whether pawl gives a new cluster keys to its Secrets.
func (c *Cluster) StartsEncrypted() bool {
	_, own := c.APIServer.ExtraArgs[EncryptionFlag]
	return c.AsksForEncryption() || c.Encryption == nil && !own
}

// EncryptionFlag names the API server's keys to Secrets.
const EncryptionFlag = "encryption-provider-config"

func (a *Audit) setDefaults() {
	if a != nil {
		orDefault(&a.Path, "/var/log/kubernetes/audit.log")
		orDefault(&a.MaxAge, 30)
		orDefault(&a.MaxBackups, 3)
		orDefault(&a.MaxSize, 100)
	}
}

var (
	gatePattern      = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	algorithmPattern = regexp.MustCompile(`^(RS|ES|PS)(256|384|512)$`)
)

func (c *Cluster) checkSecurity(r *report) {
	for _, gate := range slices.Sorted(maps.Keys(c.FeatureGates)) {
		if !gatePattern.MatchString(gate) {
			r.add(child("featureGates", gate), "must be a feature gate's name, spelt like ImageVolume")
		}
	}
	checkCertificates(r, "trustedCAs", c.TrustedCAs)
	if c.OIDC != nil {
		c.OIDC.validate(r)
		c.reserveFlags(r, "oidc", "oidc-", "authentication-config")
	}
	if c.Audit != nil {
		c.Audit.validate(c.strictly(r))
		c.reserveFlags(r, "audit", "audit-policy-file", "audit-log-path", "audit-log-max")
	}
	if e := c.Encryption; e != nil && e.Disabled && e.Configuration != "" {
		r.add("encryption.disabled", "cannot go with a configuration: remove one of them")
	}
	if c.AsksForEncryption() {
		checkSecretName(r, "encryption.configuration", c.Encryption.Configuration)
		if _, set := c.APIServer.ExtraArgs[EncryptionFlag]; set {
			r.add("apiServer.extraArgs.encryption-provider-config", "cannot go with the encryption section: remove one of them")
		}
	}
}

// reserveFlags refuses the API server's flags that would conflict with a section.
func (c *Cluster) reserveFlags(r *report, section string, prefixes ...string) {
	for _, name := range slices.Sorted(maps.Keys(c.APIServer.ExtraArgs)) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			r.add(child("apiServer.extraArgs", name), "cannot go with the %s section: remove one of them", section)
		}
	}
}

func (o *OIDC) validate(r *report) {
	if strings.HasPrefix(o.IssuerURL, "https://") {
		checkURL(r, "oidc.issuerUrl", o.IssuerURL)
	} else {
		r.add("oidc.issuerUrl", "must be the provider's URL, and start with https://")
	}
	if o.ClientID == "" {
		r.add("oidc.clientId", "is required")
	}
	for _, claim := range slices.Sorted(maps.Keys(o.RequiredClaims)) {
		if claim == "" || strings.Contains(claim, "=") {
			r.add(child("oidc.requiredClaims", claim), "the key must be a claim's name alone")
		}
	}
	for i, algorithm := range o.SigningAlgorithms {
		if !algorithmPattern.MatchString(algorithm) {
			r.add(index("oidc.signingAlgorithms", i), "must be RS, ES or PS with 256, 384 or 512, such as RS256")
		}
	}
	checkCertificates(r, "oidc.ca", o.CA)
}

func (a *Audit) validate(r strictDecoder) {
	if isAuditPolicy(a.Policy) {
		r.checkPolicy("audit.policy", a.Policy)
	} else {
		r.add("audit.policy", "must be the text of an audit.k8s.io/v1 Policy, with at least one rule")
	}
	// The folder is mounted over the image's own.
	inOwnFolder := path.IsAbs(a.Path) && path.Clean(a.Path) == a.Path && strings.Count(a.Path, "/") >= 3
	if a.Path != "-" && !inOwnFolder {
		r.add("audit.path", "must be - or a file in a folder for logs, such as /var/log/kubernetes/audit.log")
	}
	if min(a.MaxAge, a.MaxBackups, a.MaxSize) < 0 {
		r.add("audit", "maxAge, maxBackups and maxSize must be 1 or more")
	}
}

// isAuditPolicy reports whether text is enough of a policy for the API server to start.
func isAuditPolicy(text Text) bool {
	root, err := ParseYAML([]byte(text))
	if err != nil || root == nil || root.Kind != yaml.MappingNode {
		return false
	}
	keys := map[string]*yaml.Node{}
	for key, value := range pairs(root) {
		keys[key.Value] = value
	}
	get := func(key string) *yaml.Node { return cmp.Or(keys[key], new(yaml.Node)) }
	return get("apiVersion").Value == "audit.k8s.io/v1" && get("kind").Value == "Policy" && len(get("rules").Content) > 0
}

func checkCertificates(r *report, at string, text Text) {
	found := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			found++
		}
	}
	if text != "" && (found == 0 || found != strings.Count(string(text), "-----BEGIN")) {
		r.add(at, "must be whole PEM certificates, as text and not a file's name")
	}
}

// checkSecretName refuses what looks like the secret itself.
func checkSecretName(r *report, at, name string) {
	if strings.ContainsAny(name, ":{") {
		r.add(at, "must name a variable or a file that holds the secret: manifests are logged")
	}
}
