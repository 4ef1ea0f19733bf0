package desired

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/agessh"
)

// Backup says where archives of etcd and the cluster's keys go.
type Backup struct {
	// To is a folder, or s3://BUCKET/PREFIX.
	To string `json:"to"`
	// Recipients are the age or SSH public keys that can open an archive.
	Recipients []string `json:"recipients"`
	// Every is how often a served cluster is backed up.
	Every Duration `json:"every,omitempty"`
	// Keep is how many of the cluster's archives stay. With 0, none is deleted.
	Keep int `json:"keep,omitempty" decode:"zero"`
}

const (
	maxPlace      = 300 // with an archive's name, it fits a line of the log
	maxRecipients = 20
	minInterval   = Duration(time.Minute)
	maxInterval   = Duration(366 * 24 * time.Hour)
)

var (
	bucketPattern = regexp.MustCompile(`^s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/[\w!.*'()=-]+)*/?$`)
	schemePattern = regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://|s3:)`)
)

// Validate checks a section that did not come through [Parse]. Its error is [Problems].
func (b *Backup) Validate() error {
	r := newReport()
	b.validate(r)
	return r.err()
}

func (b *Backup) validate(r *report) {
	if b == nil {
		return
	}
	checkPlace(r, "backup.to", b.To)
	checkRecipients(r, "backup.recipients", b.Recipients)
	checkDuration(r, "backup.every", b.Every, maxInterval)
	if b.Every > 0 && b.Every < minInterval {
		r.add("backup.every", "must be at least %s", minInterval)
	}
	if b.Keep < 0 {
		r.add("backup.keep", "must not be negative")
	}
}

func checkPlace(r *report, path, place string) {
	switch {
	case place == "":
		r.add(path, "is required: name a folder, or s3://BUCKET/PREFIX")
	case len(place) > maxPlace || checkPrintable(place) != nil:
		r.add(path, "must be one line of at most %d characters", maxPlace)
	case schemePattern.MatchString(place) && !bucketPattern.MatchString(place):
		r.add(path, "must be a folder, or s3://BUCKET/PREFIX with no login or query; the server goes in AWS_ENDPOINT_URL")
	}
}

func checkRecipients(r *report, list string, keys []string) {
	quantum := func(key string) bool { return strings.HasPrefix(key, "age1pq1") }
	switch {
	case len(keys) == 0:
		r.add(list, "needs at least one public key: an archive is always encrypted")
	case len(keys) > maxRecipients:
		r.add(list, "has %d keys: the limit is %d", len(keys), maxRecipients)
		return
	case slices.ContainsFunc(keys, quantum) && slices.ContainsFunc(keys, func(key string) bool { return !quantum(key) }):
		r.add(list, "mixes post-quantum keys with others, which age refuses")
	}
	for i, key := range keys {
		switch {
		case strings.Contains(strings.ToUpper(key), "AGE-SECRET-KEY-"):
			r.add(index(list, i), "is a private key: give the public one, which age-keygen -y prints")
		case !isRecipient(key):
			r.add(index(list, i), "must be a public key itself: age1..., ssh-ed25519 ... or ssh-rsa ...")
		}
	}
}

func isRecipient(key string) bool {
	if checkPrintable(key) != nil {
		return false
	}
	_, notAge := age.ParseRecipients(strings.NewReader(key))
	_, notSSH := agessh.ParseRecipient(key)
	return notAge == nil || notSSH == nil
}
