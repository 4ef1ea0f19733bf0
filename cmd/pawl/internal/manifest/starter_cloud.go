package manifest

import (
	"cmp"
	_ "embed"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/desired"
)

//go:embed starter_cloud.yaml
var cloudStarterText string

// anywhere is what a first cluster allows unless it is told otherwise: pawl asks no outside service for the operator's address.
var anywhere = []string{"0.0.0.0/0", "::/0"}

// A CloudStarter is the part of a [Starter] for a cluster whose servers pawl creates.
type CloudStarter struct {
	Provider, Type, Image, Zone, KeyFile string
	Allow                                []string

	// These follow from the rest.
	ID, PublicKey string
	Pools         []desired.Pool
}

func (c CloudStarter) given() bool {
	return c.Provider+c.Type+c.Image+c.Zone+c.KeyFile != "" || c.Allow != nil
}

// completeCloud fills in what the flags leave out.
func (s *Starter) completeCloud() (err error) {
	c := &s.Cloud
	switch c.Provider = strings.ToLower(c.Provider); {
	case c.Provider != "hetzner" && c.Provider != "openstack":
		return exit.BadInput("--cloud must be hetzner or openstack, and --allow, --type, --image, --zone and --key go with it")
	case s.Endpoint != "" || s.Virtual:
		return exit.BadInput("with --cloud, the endpoint is the load balancer that pawl makes: leave out --endpoint and --virtual")
	case c.Provider == "hetzner":
		c.Type, c.Image, c.Zone, s.User = cmp.Or(c.Type, "cx23"), cmp.Or(c.Image, "debian-13"), cmp.Or(c.Zone, "fsn1"), cmp.Or(s.User, "root")
	case c.Type == "" || c.Image == "":
		return exit.BadInput("each OpenStack cloud has names of its own: give --type, from openstack flavor list, and --image, from openstack image list")
	}
	if s.User = cmp.Or(s.User, usualUser(c.Image)); s.User == "" {
		return exit.BadInput("pawl cannot tell which user the image %q has: give --user", c.Image)
	}
	if c.Allow == nil {
		c.Allow = anywhere
	}
	if c.PublicKey, err = readPublicKey(c.KeyFile); err != nil {
		return err
	}
	c.ID, c.KeyFile = uuid.NewString(), strings.TrimSuffix(c.KeyFile, ".pub")
	if c.KeyFile != "" {
		c.KeyFile, err = filepath.Abs(c.KeyFile)
	}
	return cmp.Or(err, c.addPool("cp", "--control-plane", s.Planes, 3), c.addPool("work", "--workers", s.Workers, 2))
}

func (c *CloudStarter) addPool(name, flag string, given []string, count int) (err error) {
	if given != nil {
		if count, err = strconv.Atoi(strings.Join(given, ",")); err != nil {
			return exit.BadInput("with --cloud, %s is a number of servers", flag)
		}
	}
	pool := desired.Pool{Name: name, ControlPlane: name == "cp", Count: count, Type: c.Type, Image: c.Image, FloatingIP: c.Provider == "openstack"}
	if c.Provider == "openstack" && c.Zone != "" {
		pool.Zones = []string{c.Zone}
	}
	c.Pools = append(c.Pools, pool)
	return nil
}

// usualUser is the one that a distribution's own cloud image has.
func usualUser(image string) string {
	users := []string{"debian", "ubuntu", "rocky", "almalinux"}
	if i := slices.IndexFunc(users, func(user string) bool { return strings.Contains(strings.ToLower(image), user) }); i >= 0 {
		return users[i]
	}
	return ""
}

// readPublicKey takes either file of a pair. With none, it takes the first of those that ssh would try.
func readPublicKey(file string) (string, error) {
	if file == "" {
		home, _ := os.UserHomeDir() // without one, nothing is found
		for _, name := range []string{"id_ed25519.pub", "id_ecdsa.pub", "id_rsa.pub"} {
			if _, err := os.Stat(filepath.Join(home, ".ssh", name)); err == nil {
				return readPublicKey(filepath.Join(home, ".ssh", name))
			}
		}
		return "", exit.BadInput("there is no SSH key in ~/.ssh for the new servers: make one with ssh-keygen, or name one with --key")
	}
	file = strings.TrimSuffix(file, ".pub") + ".pub"
	text, err := source.Parse(file, nil, func(r io.Reader) ([]byte, error) { return source.ReadText(r, 1<<20) })
	if err != nil {
		return "", exit.BadInput("reading the public key: %w", err)
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return "", exit.BadInput("%s holds no public key of OpenSSH: ssh-keygen -y prints one from its private key", file)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
}

func (c CloudStarter) nextStep() string {
	credentials := "Put a token that may write to the project in HCLOUD_TOKEN. Then"
	if !strings.EqualFold(c.Provider, "hetzner") {
		credentials = "Set OS_CLOUD, or the variables of an openrc file. Then"
	}
	if c.Allow == nil {
		return "SSH and the API will be open to anyone who has a key: to narrow that, put your own ranges in cloud.create.allow.\n" + credentials
	}
	return credentials
}
