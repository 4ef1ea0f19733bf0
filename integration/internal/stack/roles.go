package stack

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
)

// Users are those of deploy/nats/users.conf who share pawl's subjects.
var Users = []string{"admin", "publisher", "team-a", "developer", "auditor", "fleet", "web", "controller", "probe", "executor", "hetzner", "openstack", "ibm"}

// services are the users who take requests from the log.
var services = []string{"probe", "executor", "hetzner", "openstack", "ibm"}

// A right is a subject, and the users besides admin who may use it.
type right struct{ subject, users string }

const (
	clouds   = " hetzner openstack ibm"
	viewers  = " fleet web"
	changers = " executor" + clouds
)

// In both tables, SERVICE stands for each of [services], and USER for each of [Users].
var (
	publishing = []right{
		{"pawl.desired.staging", "publisher team-a"},
		{"pawl.desired.prod", "publisher"},
		{"pawl.desired.staging.team-a", "team-a"},
		{"pawl.desired.prod.team-a", ""},
		{"pawl.desired.staging.publisher", "publisher"},
		{"pawl.desired.staging.admin", ""},
		{"pawl.desired.staging.team-a.more", ""},
		{"pawl.desired._fleet", "fleet"},
		{"pawl.desired._fleet.fleet", "fleet"},
		{"pawl.desired._fleet.publisher", ""},
		{"pawl.desired.prod.fleet", ""},
		{"pawl.ask._fleet.rollout-plan", "fleet"},
		{"pawl.ask._fleet.rollouts", "publisher auditor" + viewers},
		{"pawl.file.dev.digest.0", "publisher team-a"},
		{"pawl.file.prod.digest.0", "publisher"},

		{"pawl.ask.staging.plan", "publisher team-a"},
		{"pawl.ask.staging.share-pause", "publisher team-a"},
		{"pawl.ask.prod.plan", "publisher"},
		{"pawl.ask.prod.share-pause", "publisher"},
		{"pawl.ask.staging.kubeconfig", "publisher team-a"},
		{"pawl.ask.prod.kubeconfig", "publisher"},
		{"pawl.ask.staging.kubeconfig.team-a", "team-a"},
		{"pawl.ask.prod.kubeconfig.publisher", "publisher"},
		{"pawl.ask.prod.kubeconfig.developer", ""},
		{"pawl.ask.prod.access", ""},
		{"pawl.ask.prod.access.developer", "developer"},
		{"pawl.ask.prod.access.publisher", "publisher"},
		{"pawl.ask.prod.access.team-a", ""},
		{"pawl.ask.staging.access.team-a", "team-a"},
		{"pawl.ask.staging.sign", "controller"},
		{"pawl.ask.staging.logs", "publisher team-a"},
		{"pawl.ask.prod.logs", "publisher"},
		{"pawl.ask.staging.host-logs", "controller"},
		{"pawl.ask.staging.describe", "publisher team-a"},
		{"pawl.ask.prod.describe", "publisher"},
		{"pawl.ask.staging.status", "publisher team-a auditor" + viewers},
		{"pawl.ask.prod.status", "publisher auditor" + viewers},
		{"pawl.ask.staging.log.page", "publisher team-a auditor" + viewers},
		{"pawl.ask.prod.log.page", "publisher auditor" + viewers},
		{"pawl.ask._fleet.clusters", "publisher auditor" + viewers},
		{"pawl.ask.staging.look.SERVICE", "controller"},
		{"pawl.ask.staging.credentials", "controller"},
		{"pawl.ask.staging.renew", "controller"},
		{"pawl.ask.staging.cloud-controller.hetzner", "executor"},

		{"pawl.log.staging.run.started", "controller"},
		{"pawl.log.staging.request.SERVICE", "controller"},
		{"pawl.stored.staging.run.started", ""},
		{"pawl.stored.staging.desired.refused", "controller"},
		{"pawl.verdict.staging.claim", "controller"},
		{"pawl.report.staging.SERVICE", "SERVICE"},
		{"pawl.held.staging.executor.step", "executor"},
		{"pawl.held.staging.ibm.step", "ibm"},
		{"$KV.pawl-heads.staging", "controller"},
		{"$KV.pawl-lease.controller", "controller"},
		{"_INBOX.USER.unasked", ""},

		{"$JS.API.INFO", "controller auditor"},
		{"$JS.API.STREAM.INFO.PAWL_LOG", "controller auditor probe" + changers},
		{"$JS.API.STREAM.MSG.GET.PAWL_LOG", "controller auditor" + changers},
		{"$JS.API.STREAM.MSG.GET.PAWL_FILES", "controller executor"},
		{"$JS.API.STREAM.MSG.GET.PAWL_TEXTS", "controller probe executor hetzner openstack"},
		{"$JS.API.STREAM.MSG.GET.KV_pawl-heads", "controller auditor"},
		{"$JS.API.STREAM.MSG.GET.PAWL_INBOX", ""},
		{"$JS.API.STREAM.INFO.PAWL_TEXTS", "controller"},
		{"$JS.API.STREAM.INFO.PAWL_INBOX", "controller"},
		{"$JS.API.DIRECT.GET.PAWL_LOG", "controller auditor"},
		{"$JS.API.STREAM.CREATE.PAWL_LOG", "controller"},
		{"$JS.API.STREAM.CREATE.COPY", ""},
		{"$JS.API.STREAM.UPDATE.PAWL_LOG", ""},
		{"$JS.API.STREAM.PURGE.PAWL_LOG", ""},
		{"$JS.API.STREAM.PURGE.PAWL_INBOX", ""},
		{"$JS.API.STREAM.PURGE.KV_pawl-heads", ""},
		{"$JS.API.STREAM.DELETE.PAWL_LOG", ""},
		{"$JS.API.STREAM.MSG.DELETE.PAWL_LOG", ""},
		{"$JS.API.STREAM.RESTORE.PAWL_LOG", ""},

		{"$JS.API.CONSUMER.CREATE.PAWL_LOG.SERVICE.pawl.log.*.request.SERVICE", "SERVICE"},
		{"$JS.API.CONSUMER.MSG.NEXT.PAWL_LOG.SERVICE", "SERVICE"},
		{"$JS.ACK.PAWL_LOG.SERVICE.1.1.1.1.0", "SERVICE"},
		{"$JS.API.CONSUMER.CREATE.PAWL_LOG.SERVICE.pawl.log.>", ""},
		{"$JS.API.CONSUMER.CREATE.PAWL_LOG.SERVICE", ""},
		{"$JS.API.CONSUMER.CREATE.PAWL_LOG", ""},
		{"$JS.API.CONSUMER.DURABLE.CREATE.PAWL_LOG.SERVICE", ""},
		{"$JS.API.CONSUMER.DELETE.PAWL_LOG.SERVICE", ""},
		{"$JS.API.CONSUMER.PAUSE.PAWL_LOG.SERVICE", ""},
		{"$JS.API.CONSUMER.CREATE.PAWL_LOG.archive.pawl.log.>", "auditor"},
		{"$JS.API.CONSUMER.MSG.NEXT.PAWL_LOG.archive", "auditor"},
		{"$JS.API.CONSUMER.DELETE.PAWL_LOG.archive", "auditor"},
		{"$JS.API.CONSUMER.CREATE.PAWL_INBOX.reader", "controller"},
		{"$JS.API.CONSUMER.MSG.NEXT.PAWL_INBOX.reader", "controller"},
	}
	subscribing = []right{
		{">", ""},
		{"_INBOX.>", ""},
		{"_INBOX.USER.>", "USER"},
		{"pawl.stored.staging.>", "publisher team-a auditor" + viewers},
		{"pawl.stored.prod.>", "publisher auditor" + viewers},
		{"pawl.stored.*.>", "publisher auditor" + viewers},
		{"pawl.log.staging.>", ""},
		{"pawl.log.prod.run.started", ""},
		{"pawl.desired.staging", ""},
		{"pawl.file.staging.>", ""},
		{"pawl.report.staging.*", ""},
		{"pawl.ask._fleet.rollouts", "controller"},
		{"pawl.ask._fleet.rollout-plan", "controller"},
		{"pawl.ask.staging.plan", "controller"},
		{"pawl.ask.staging.share-pause", "controller"},
		{"pawl.ask.staging.kubeconfig", "controller"},
		{"pawl.ask.staging.kubeconfig.*", "controller"},
		{"pawl.ask.staging.access.*", "controller"},
		{"pawl.ask.staging.sign", "probe"},
		{"pawl.ask.staging.logs", "controller"},
		{"pawl.ask.staging.host-logs", "executor"},
		{"pawl.ask.staging.credentials", "probe"},
		{"pawl.ask.staging.describe", "probe"},
		{"pawl.ask.staging.look.probe", "probe"},
		{"pawl.ask.staging.look.ibm", "ibm"},
		{"pawl.ask.staging.renew", "executor"},
		{"pawl.ask.staging.cloud-controller.openstack", "openstack"},
		{"pawl.verdict.staging.claim", changers},
	}
)

// each writes out a table's rows for every service and user that they stand for.
func each(table []right) (rights []right) {
	for _, r := range table {
		word, names := "SERVICE", services
		if !strings.Contains(r.subject, word) {
			word, names = "USER", Users
		}
		for _, name := range names {
			rights = append(rights, right{strings.ReplaceAll(r.subject, word, name), strings.ReplaceAll(r.users, word, name)})
		}
	}
	return slices.Compact(rights)
}

// Connect logs in for the length of a test. The user's credentials are in their folder of dir.
func Connect(t testing.TB, url, dir, user string, options ...nats.Option) *nats.Conn {
	t.Helper()
	password, err := os.ReadFile(filepath.Join(dir, user, "password"))
	must(t, err)
	conn, err := nats.Connect(url, append(options, nats.UserInfo(user, strings.TrimSpace(string(password))),
		nats.RootCAs(filepath.Join(dir, user, "ca.pem")), nats.CustomInboxPrefix(nats.InboxPrefix+user))...)
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// CheckRoles requires that a server allows each user just what the tables say.
// It leaves junk in the streams, so the server is good for nothing after it.
func CheckRoles(t *testing.T, url, dir string) {
	for _, user := range Users {
		t.Run(user, func(t *testing.T) {
			conn := Connect(t, url, dir, user, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
			check := func(verb string, table []right, try func(subject string) error) {
				for _, r := range each(table) {
					// A refusal comes before the answer to the flush.
					before := conn.LastError()
					must(t, errors.Join(try(r.subject), conn.Flush()))
					after := conn.LastError()
					allowed := !errors.Is(after, nats.ErrPermissionViolation) || errors.Is(after, before)
					if want := user == "admin" || slices.Contains(strings.Fields(r.users), user); allowed != want {
						t.Errorf("may %s to %s: %t, want %t", verb, r.subject, allowed, want)
					}
				}
			}
			// No request of the JetStream API is carried out with such a body.
			check("publish", publishing, func(subject string) error { return conn.Publish(subject, []byte("junk")) })
			check("subscribe", subscribing, func(subject string) error {
				_, err := conn.SubscribeSync(subject)
				return err
			})
		})
	}
}
