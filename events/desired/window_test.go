package desired_test

import (
	"strings"
	"testing"
	"time"
)

const windowed = ownLayer + "kubernetes: 1.34.3\nrollout: "

func TestTheNextWindow(t *testing.T) {
	const night, sunday = `{days: "Saturday, SUN", from: 22:00, to: 4:00}`, `{days: [sun], from: "02:00", to: "03:00"}`
	for _, c := range []struct{ window, now, next string }{
		{night, "2027-01-08T12:00:00+01:00", "2027-01-09T22:00:00+01:00"},
		{night, "2027-01-09T21:00:00Z", "now"},
		{night, "2027-01-11T03:59:59+01:00", "now"}, // Sunday's, on Monday
		{night, "2027-01-11T04:00:00+01:00", "2027-01-16T22:00:00+01:00"},
		{night, "2027-07-10T19:59:00Z", "2027-07-10T20:00:00Z"},
		{`{from: "09:00", to: "24:00"}`, "2027-01-08T23:59:00+01:00", "now"},
		{`{from: "09:00", to: "24:00"}`, "2027-01-09T00:00:00+01:00", "2027-01-09T09:00:00+01:00"},
		{`{days: [fri], from: "09:00", to: "09:00"}`, "2027-01-09T08:59:00+01:00", "now"},
		{sunday, "2027-03-22T00:00:00Z", "2027-04-04T02:00:00+02:00"}, // 28 March has no such hour
	} {
		now, _ := time.Parse(time.RFC3339, c.now)
		want, _ := time.Parse(time.RFC3339, strings.Replace(c.next, "now", c.now, 1))
		rollout := parse(t, windowed+"{timeZone: Europe/Berlin, windows: ["+c.window+"]}").Rollout
		if got := rollout.NextWindow(now); !got.Equal(want) || (rollout.Closed(now) == "") != (c.next == "now") {
			t.Errorf("%s at %s: %v, want %v", c.window, c.now, got, want)
		}
	}
}

func TestBadWindows(t *testing.T) {
	for section, want := range map[string]string{
		`{windows: [{from: "1:00", to: "2:00"}]}`:                                 "rollout.timeZone: is required",
		`{timeZone: Local, windows: [{from: "1:00", to: "2:00"}]}`:                "IANA",
		`{timeZone: ../etc/passwd}`:                                               "IANA",
		`{timeZone: utc, windows: [{from: 10pm, to: "2:00"}]}`:                    "windows[0].from: must be a time of day",
		`{timeZone: utc, windows: [{from: "1:00"}]}`:                              "windows[0].to: must be a time of day",
		`{timeZone: utc, windows: [{days: [mon-fri], from: "1:00", to: "2:00"}]}`: "windows[0].days[0]: must be one day",
	} {
		if got := problems(t, []byte(windowed+section)).Error(); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", section, got, want)
		}
	}
}
