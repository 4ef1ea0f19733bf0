package rest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/events"
)

// An api answers in memory, so that the tests run on a fake clock.
type api func(*http.Request, http.Header) (status int, body string)

func (a api) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	status, body := a(r, w.Header())
	w.WriteHeader(status)
	_, _ = w.WriteString(body)
	return w.Result(), r.Context().Err()
}

func post(ctx context.Context, t *transport) (string, error) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://cloud.invalid", strings.NewReader("order"))
	req.Header.Set("X-Auth-Token", "the-token")
	resp, err := t.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func wantTransient(t *testing.T, err error) {
	t.Helper()
	if fault, ok := errors.AsType[*events.Fault](err); !ok || fault.Kind != events.Transient {
		t.Errorf("got %v, want a transient fault", err)
	}
}

func TestSilenceIsTransient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := post(t.Context(), &transport{next: api(func(r *http.Request, _ http.Header) (int, string) {
			<-r.Context().Done()
			return http.StatusOK, ""
		})})
		wantTransient(t, err)
	})
}

func TestErrorsLoseTheirSecrets(t *testing.T) {
	body, err := post(t.Context(), &transport{secrets: []string{`pass"word`, ""}, next: api(func(*http.Request, http.Header) (int, string) {
		return http.StatusUnauthorized, `pass"word, pass\"word, the-token`
	})})
	if want := "[redacted], [redacted], [redacted]"; err != nil || body != want {
		t.Errorf("got %q and %v, want %q", body, err, want)
	}
}

func TestOnlyAQuestionIsRedirectedAndOnlyWithinTheAPI(t *testing.T) {
	for _, c := range []struct {
		method, to string
		calls      int
	}{{"GET", "/new", 2}, {"DELETE", "/new", 1}, {"GET", "https://other.invalid/new", 1}, {"GET", "http://cloud.invalid/new", 1}} {
		client, calls := NewClient(nil), 0
		client.Transport.(*transport).next = api(func(r *http.Request, h http.Header) (int, string) {
			if calls++; r.URL.Path == "/new" {
				return http.StatusOK, "{}"
			}
			h.Set("Location", c.to)
			return http.StatusFound, ""
		})
		req, _ := http.NewRequestWithContext(t.Context(), c.method, "https://cloud.invalid/old", nil)
		resp, err := client.Do(req)
		if err == nil {
			resp.Body.Close()
		}
		if calls != c.calls || (err == nil) != (calls == 2) {
			t.Errorf("%s to %s made %d calls: %v", c.method, c.to, calls, err)
		}
	}
}

func allowance(left int) func(http.Header) {
	return func(h http.Header) {
		h.Set("RateLimit-Limit", "3600")
		h.Set("RateLimit-Remaining", strconv.Itoa(left))
		h.Set("RateLimit-Reset", strconv.FormatInt(time.Now().Unix()+int64(3600-left), 10))
	}
}

func TestPace(t *testing.T) {
	for name, test := range map[string]struct {
		refusals int
		headers  func(http.Header)
		// want is the second at which each request arrives, over three calls.
		want []float64
	}{
		"plenty left":   {0, allowance(3000), []float64{0, 0, 0}},
		"little left":   {0, allowance(100), []float64{0, 0, 1}},
		"none left":     {2, allowance(0), []float64{0, 1, 2, 3, 4}},
		"told how long": {1, func(h http.Header) { h.Set("Retry-After", "40") }, []float64{0, 40, 41, 41}},
		"told nothing":  {3, func(http.Header) {}, []float64{0, 1, 3, 7, 11, 11}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var arrived []float64
				began, said := time.Now(), false
				client := &transport{next: api(func(r *http.Request, h http.Header) (int, string) {
					test.headers(h)
					if arrived = append(arrived, time.Since(began).Seconds()); len(arrived) <= test.refusals {
						return http.StatusTooManyRequests, ""
					}
					body, _ := io.ReadAll(r.Body)
					return http.StatusOK, string(body)
				})}
				for range 3 {
					if body, err := post(WaitOnRateLimit(t.Context(), func(string) { said = true }), client); body != "order" {
						t.Fatalf("got %q and %v", body, err)
					}
				}
				if waited := time.Since(began) > 0; !slices.Equal(arrived, test.want) || said != waited {
					t.Errorf("requests came at %v, want %v; said so: %t", arrived, test.want, said)
				}
			})
		})
	}
}

func TestLimitPastTheDeadlineMakesNoCall(t *testing.T) {
	calls := 0
	client := &transport{next: api(func(_ *http.Request, h http.Header) (int, string) {
		calls++
		h.Set("Retry-After", "300")
		return http.StatusTooManyRequests, ""
	})}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range 2 {
		_, err := post(ctx, client)
		wantTransient(t, err)
	}
	if calls != 1 {
		t.Errorf("it made %d calls, want 1", calls)
	}
}
