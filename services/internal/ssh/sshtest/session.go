package sshtest

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A Handler answers a command. Its context ends when the client leaves.
type Handler func(context.Context, Request) Reply

// Request is a command and its input.
type Request struct {
	User    string
	Command string
	Stdin   string

	// These are Parse(Stdin).
	Name string
	Vars map[string]string
}

// Reply is how a command ended.
type Reply struct {
	Stdout, Stderr string
	Status         int
	Signal         string // such as "KILL"; sent instead of Status
}

// The client tells a script's output from the login's by this word, which the
// script would print.
var markWord = regexp.MustCompile(`pawl-mark-\w+`)

// Parse returns the name and the variables of a rendered ssh.Script.
func Parse(script string) (name string, vars map[string]string) {
	_, name, _ = strings.Cut(script, "# pawl ")
	name, _, _ = strings.Cut(name, "\n")
	_, rest, _ := strings.Cut(script, "\nexport LC_ALL=")
	vars = map[string]string{}
	last := ""
	for _, line := range strings.Split(rest, "\n")[1:] {
		// The variables are sorted, and end where the body begins.
		key, quoted, _ := strings.Cut(line, "=")
		value, ok := unquote(quoted)
		if !ok || !syntax.ValidName(key) || key <= last {
			break
		}
		vars[key], last = value, key
	}
	return name, vars
}

func unquote(quoted string) (value string, ok bool) {
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(quoted)) {
		if err != nil || ok {
			return "", false
		}
		value, err = expand.Literal(&expand.Config{NoUnset: true}, word)
		ok = err == nil
		if !ok {
			break
		}
	}
	return value, ok
}

func (s *Server) session(ctx context.Context, c *conn, user string, open ssh.NewChannel) {
	if c.sessions.Add(1) > int64(cmp.Or(s.config.MaxSessions, 10)) {
		c.sessions.Add(-1)
		_ = open.Reject(ssh.ConnectionFailed, "open failed")
		return
	}
	channel, requests, err := open.Accept()
	if err != nil {
		return
	}
	defer func() {
		c.sessions.Add(-1)
		_ = channel.Close()
	}()
	for request := range requests {
		var exec struct{ Command string }
		ok := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		_ = request.Reply(ok, nil)
		if ok {
			ctx, cancel := context.WithCancel(ctx)
			go func() {
				ssh.DiscardRequests(requests)
				cancel()
			}()
			exit(channel, s.exec(ctx, channel, Request{User: user, Command: exec.Command}))
			return
		}
	}
}

// exec plays the login and then each script, and returns how the shell ended.
func (s *Server) exec(ctx context.Context, channel ssh.Channel, r Request) Reply {
	stdin := bufio.NewReader(channel)
	for first := true; ; first = false {
		if r.Stdin = readScript(stdin); r.Stdin == "" {
			return Reply{}
		}
		r.Name, r.Vars = Parse(r.Stdin)
		if first {
			if login := s.config.Login.play(ctx, channel, r); login.Status != 0 {
				return login
			}
		}
		mark := markWord.FindString(r.Stdin) + "\n"
		if r.Name == relayName {
			return s.relay(ctx, channel, stdin, r, mark)
		}
		write(channel, mark, mark)
		reply := s.config.Handler.play(ctx, channel, r)
		if reply.Signal != "" {
			return reply
		}
		end := fmt.Sprintf("%s%d\n", mark, reply.Status)
		if write(channel, end, end); strings.HasSuffix(r.Stdin, lastLine) {
			return reply
		}
	}
}

// lastLine ends a script that is followed by its data, and by no other script.
const lastLine = "exit; }\n"

// readScript reads as many bytes as the first line has bash read.
func readScript(stdin *bufio.Reader) string {
	var size int64
	first, _ := stdin.ReadString('\n')
	if _, err := fmt.Sscanf(first, "IFS= LC_ALL=C read -rN %d", &size); err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(stdin, size)) // a script that is cut short fails its handler
	return string(text)
}

func (h Handler) play(ctx context.Context, channel ssh.Channel, r Request) Reply {
	if h == nil {
		return Reply{}
	}
	reply := h(ctx, r)
	write(channel, reply.Stdout, reply.Stderr)
	return reply
}

// write ignores errors, which only mean that the client has left.
func write(channel ssh.Channel, stdout, stderr string) {
	_, _ = io.WriteString(channel, stdout)
	_, _ = io.WriteString(channel.Stderr(), stderr)
}

func exit(channel ssh.Channel, r Reply) {
	if r.Signal == "" {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(r.Status)}))
		return
	}
	_, _ = channel.SendRequest("exit-signal", false, ssh.Marshal(struct {
		Signal            string
		CoreDumped        bool
		Message, Language string
	}{Signal: r.Signal}))
}
