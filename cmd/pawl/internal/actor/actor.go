// Package actor works out who is running pawl, for the audit trail.
package actor

import (
	"cmp"
	"os"
	"os/user"

	"github.com/pawl/pawl/events"
)

// Current describes the user, and the CI job and commit where there are any.
func Current(env func(string) string, version string) events.Actor {
	first := func(names ...string) string {
		for _, name := range names {
			if value := env(name); value != "" {
				return value
			}
		}
		return ""
	}
	host, _ := os.Hostname() // unknown is recorded as empty
	a := events.Actor{
		User:    cmp.Or(first("GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILDKITE_BUILD_CREATOR", "CIRCLE_USERNAME", "SUDO_USER"), Login()),
		Host:    host,
		Job:     first("PAWL_JOB", "CI_JOB_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "BUILD_URL", "CI_JOB_ID", "BUILD_BUILDID"),
		Commit:  first("PAWL_COMMIT", "GITHUB_SHA", "CI_COMMIT_SHA", "BUILDKITE_COMMIT", "CIRCLE_SHA1", "GIT_COMMIT", "BUILD_SOURCEVERSION"),
		Version: version,
	}
	if run := env("GITHUB_RUN_ID"); a.Job == "" && run != "" {
		a.Job = run
		if repository := env("GITHUB_REPOSITORY"); repository != "" {
			a.Job = cmp.Or(env("GITHUB_SERVER_URL"), "https://github.com") + "/" + repository + "/actions/runs/" + run
		}
	}
	return a
}

// Login is the local user's name, or empty if the system does not know it.
func Login() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return ""
}
