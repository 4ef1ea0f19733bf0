package actor

import (
	"testing"

	"github.com/pawl/pawl/events"
)

func TestCurrent(t *testing.T) {
	type env = map[string]string
	for name, tt := range map[string]struct {
		env  env
		want events.Actor
	}{
		"a laptop": {nil, events.Actor{User: Login()}},
		"sudo":     {env{"SUDO_USER": "ada"}, events.Actor{User: "ada"}},
		"GitHub Enterprise": {
			env{"GITHUB_ACTOR": "ada", "SUDO_USER": "runner", "GITHUB_SERVER_URL": "https://git.test", "GITHUB_REPOSITORY": "acme/infra", "GITHUB_RUN_ID": "42", "GITHUB_SHA": "0a1b"},
			events.Actor{User: "ada", Job: "https://git.test/acme/infra/actions/runs/42", Commit: "0a1b"},
		},
		"GitLab": {
			env{"GITLAB_USER_LOGIN": "ada", "CI_JOB_ID": "7", "CI_JOB_URL": "https://git.test/jobs/7", "CI_COMMIT_SHA": "0a1b"},
			events.Actor{User: "ada", Job: "https://git.test/jobs/7", Commit: "0a1b"},
		},
		"pawl's own variables win": {
			env{"PAWL_JOB": "nightly", "PAWL_COMMIT": "ffff", "GITHUB_RUN_ID": "42", "GITHUB_SHA": "0a1b"},
			events.Actor{User: Login(), Job: "nightly", Commit: "ffff"},
		},
	} {
		got := Current(func(key string) string { return tt.env[key] }, "v1")
		if tt.want.Host, tt.want.Version = got.Host, "v1"; got != tt.want {
			t.Errorf("%s: got %#v, want %#v", name, got, tt.want)
		}
	}
}
