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
func (h *hop) refusal(said string) error {
	for _, r := range refusals {
		if r.says.MatchString(said) {
			return h.fail(r.kind, strings.ReplaceAll(r.fix, "USER", h.user), "cannot run commands as root%s", quoted(said))
		}
	}
	return nil
}

// notStarted explains a session that ended before its script began.
func (h *hop) notStarted(said string) error {
	if err := h.refusal(said); err != nil {
		return err
	}
	if strings.Contains(said, "sudo:") { // perhaps in another language
		return h.fail(Sudo, "Make `sudo -n bash` work for "+h.user+" without a terminal: see NOPASSWD and requiretty in sudoers.",
			"sudo refused%s", quoted(said))
	}
	return h.fail(Auth, "Check the login shell and rc files of "+h.user+", ForceCommand in sshd_config, and command= in authorized_keys.",
		"the login did not start bash%s", quoted(said))
}

func quoted(said string) string {
	if last := lastLines(said); last != "" {
		return ": " + last
	}
	return ""
}
