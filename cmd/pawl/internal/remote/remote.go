// Package remote connects to a NATS cluster on which pawl's services run. It
// takes credentials from the variables that the nats command reads.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events/stream"
)

// Server is a NATS cluster, and who to be on it.
type Server struct {
	// URL may list several, with commas between.
	URL string
	// As is the name in the subjects of this user's requests and replies.
	As     string
	Getenv func(string) string
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_@-]{1,64}$`)

// ValidName reports whether a name can be one token of a subject.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// User is the name that the connection logs in under, if it has one.
func (s Server) User() string {
	if u, err := url.Parse(strings.Split(s.URL, ",")[0]); err == nil {
		if _, isLogin := u.User.Password(); isLogin {
			return u.User.Username()
		}
	}
	return s.Getenv("NATS_USER")
}

var login = regexp.MustCompile(`[^/,]*@`)

// String leaves out any login.
func (s Server) String() string { return login.ReplaceAllString(s.URL, "") }

func (s Server) options() ([]nats.Option, error) {
	options := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(time.Second), nats.PingInterval(5 * time.Second), nats.MaxPingsOutstanding(3),
		nats.ReconnectBufSize(-1), // what could not be sent must not go out later, behind a caller that has given up
	}
	if s.As != "" {
		options = append(options, nats.CustomInboxPrefix(nats.InboxPrefix+s.As))
	}
	password := s.Getenv("NATS_PASSWORD")
	if file := s.Getenv("NATS_PASSWORD_FILE"); file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("NATS_PASSWORD_FILE: %w", err)
		}
		password = strings.Trim(string(text), "\ufeff \r\n")
	}
	if seed := s.Getenv("NATS_NKEY"); seed != "" {
		option, err := nats.NkeyOptionFromSeed(seed)
		if err != nil {
			return nil, fmt.Errorf("NATS_NKEY: %w", err)
		}
		options = append(options, option)
	}
	for name, option := range map[string]func(string) nats.Option{
		"NATS_USER":  func(user string) nats.Option { return nats.UserInfo(user, password) },
		"NATS_TOKEN": nats.Token,
		"NATS_CREDS": func(file string) nats.Option { return nats.UserCredentials(file) },
		"NATS_CA":    func(file string) nats.Option { return nats.RootCAs(file) },
		"NATS_CERT":  func(file string) nats.Option { return nats.ClientCert(file, cmp.Or(s.Getenv("NATS_KEY"), file)) },
	} {
		if value := s.Getenv(name); value != "" {
			options = append(options, option(value))
		}
	}
	return options, nil
}

// checkURL quotes nothing: where a password breaks a URL, nobody can say where it ends.
func (s Server) checkURL() error {
	for address := range strings.SplitSeq(s.URL, ",") {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		if u, err := url.Parse(address); err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return errors.New("the address of NATS is not a URL such as tls://nats.example.com:4222: percent-encode a password in it, or give that as NATS_PASSWORD")
		}
	}
	return nil
}

func (s Server) connect(more ...nats.Option) (*nats.Conn, error) {
	if err := s.checkURL(); err != nil {
		return nil, err
	}
	options, err := s.options()
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(s.URL, append(append(options, stream.ShortQueues()), more...)...)
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS at %s: %w", s, err)
	}
	return conn, nil
}

// Use connects for one command. NATS answers a forbidden request with silence,
// so its complaint ends the command's context and becomes the error.
func (s Server) Use(ctx context.Context, use func(context.Context, *nats.Conn) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	conn, err := s.connect(nats.Name("pawl"), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			cancel(err)
		}
	}))
	if err != nil {
		return err
	}
	defer conn.Close()
	err = use(ctx, conn)
	switch cause := context.Cause(ctx); {
	case err != nil && errors.Is(cause, nats.ErrPermissionViolation):
		return fmt.Errorf("NATS does not let this user do that: %w", cause)
	case errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("%w\nNo controller answers at %s: see pawl serve", err, s)
	}
	return err
}

// Hold connects for good: it waits for a server that is not there, and comes
// back after any outage.
func (s Server) Hold(name string, log *slog.Logger) (*nats.Conn, error) {
	connected := func(conn *nats.Conn) { log.Info("connected to NATS", "server", conn.ConnectedServerName()) }
	return s.connect(nats.Name(name), nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort(),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected), nats.NoCallbacksAfterClientClose(),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("cannot reach NATS", "error", err) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("disconnected from NATS", "error", err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS complains", "error", err) }))
}
