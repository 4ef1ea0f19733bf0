package ssh

import (
	"regexp"
	"strings"
)

// refusals are what hosts say instead of starting bash. The first match wins.
var refusals = []struct {
	says *regexp.Regexp
	kind Kind
	fix  string // USER stands for the login's name
}{
	{regexp.MustCompile(`(?i)please log ?in as`), Auth,
		"Set ssh.user to the user that the host names; this image does not let USER run commands."},
	{regexp.MustCompile(`(?i)password (has|is) expired|password change required|required to change your password`), Auth,
		"Log in as USER and change the expired password, or turn its expiry off with chage."},
	{regexp.MustCompile(`(?i)account is currently not available`), Auth,
		"Give USER a login shell other than nologin, or set ssh.user."},
	{regexp.MustCompile(`(?i)must have a tty`), Sudo,
		"Turn requiretty off in sudoers: `Defaults:USER !requiretty`."},
	{regexp.MustCompile(`(?i)password is required|authentication is required|password for |sudoers|not allowed to|may not run sudo`), Sudo,
		"Allow sudo without a password in sudoers: `USER ALL=(ALL) NOPASSWD: ALL`, or set ssh.user to root."},
	{missing("bash"), Sudo, "Install bash on the host."},
	{missing("sudo"), Sudo, "Install sudo on the host, or set ssh.user to root."},
}

// missing matches how sh, bash, csh, zsh and fish say that name is not installed.
func missing(name string) *regexp.Regexp {
	return regexp.MustCompile(`(?im)\b` + name + `: (command )?not found\.?\s*$|(not found|unknown command): ` + name + `\b`)
}

// refusal returns the known cause, if any, that the host's words point to.
func (h *hop) refusal(hostOutput string) error {
	for _, r := range refusals {
		if r.says.MatchString(hostOutput) {
			return h.fail(r.kind, strings.ReplaceAll(r.fix, "USER", h.user), "cannot run commands as root%s", quoted(hostOutput))
		}
	}
	return nil
}

// notStarted explains a session that ended before its script began.
func (h *hop) notStarted(hostOutput string) error {
	if err := h.refusal(hostOutput); err != nil {
		return err
	}
	if strings.Contains(hostOutput, "sudo:") { // perhaps in another language
		return h.fail(Sudo, "Make `sudo -n bash` work for "+h.user+" without a terminal: see NOPASSWD and requiretty in sudoers.",
			"sudo refused%s", quoted(hostOutput))
	}
	return h.fail(Auth, "Check the login shell and rc files of "+h.user+", ForceCommand in sshd_config, and command= in authorized_keys.",
		"the login did not start bash%s", quoted(hostOutput))
}

func quoted(hostOutput string) string {
	if last := lastLines(hostOutput); last != "" {
		return ": " + last
	}
	return ""
}
