package kubeone

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

type features struct {
	CoreDNS struct {
		Replicas                  *int   `key:"replicas"`
		DeployPodDisruptionBudget *bool  `key:"deployPodDisruptionBudget"`
		ImageRepository           string `key:"imageRepository"`
	} `key:"coreDNS"`
	NodeLocalDNS        *deployment     `key:"nodeLocalDNS"`
	MetricsServer       *toggle         `key:"metricsServer"`
	AlwaysPullImages    toggle          `key:"alwaysPullImages"`
	PodNodeSelector     admissionPlugin `key:"podNodeSelector"`
	EventRateLimit      admissionPlugin `key:"eventRateLimit"`
	PodSecurityPolicy   toggle          `key:"podSecurityPolicy"`
	PodPresets          toggle          `key:"podPresets"`
	DynamicAuditLog     toggle          `key:"dynamicAuditLog"`
	EncryptionProviders struct {
		toggle
		CustomEncryptionConfiguration verbatim `key:"customEncryptionConfiguration"`
	} `key:"encryptionProviders"`
	StaticAuditLog struct {
		toggle
		Config struct {
			PolicyFilePath string `key:"policyFilePath"`
			LogPath        string `key:"logPath"`
			LogMaxAge      int    `key:"logMaxAge"`
			LogMaxBackup   int    `key:"logMaxBackup"`
			LogMaxSize     int    `key:"logMaxSize"`
		} `key:"config"`
	} `key:"staticAuditLog"`
	OpenIDConnect struct {
		toggle
		Config struct {
			IssuerURL      string `key:"issuerUrl"`
			ClientID       string `key:"clientId"`
			UsernameClaim  string `key:"usernameClaim"`
			UsernamePrefix string `key:"usernamePrefix"`
			GroupsClaim    string `key:"groupsClaim"`
			GroupsPrefix   string `key:"groupsPrefix"`
			RequiredClaim  string `key:"requiredClaim"`
			SigningAlgs    string `key:"signingAlgs"`
			CAFile         string `key:"caFile"`
		} `key:"config"`
	} `key:"openidConnect"`
}

type admissionPlugin struct {
	toggle
	Config struct {
		ConfigFilePath string `key:"configFilePath"`
	} `key:"config"`
}

func (c *converter) features() {
	f := c.in.Features
	for _, refused := range []struct {
		key    string
		on     bool
		advice string
	}{
		{"podSecurityPolicy", f.PodSecurityPolicy.Enable, "left Kubernetes in 1.25: remove it, and label namespaces for Pod Security admission"},
		{"podPresets", f.PodPresets.Enable, "left Kubernetes in 1.20: remove it"},
		{"dynamicAuditLog", f.DynamicAuditLog.Enable, "left Kubernetes in 1.19: use staticAuditLog"},
	} {
		if refused.on {
			c.fail("features."+refused.key, "%s", refused.advice)
		}
	}
	if f.AlwaysPullImages.Enable {
		c.admit("AlwaysPullImages")
	}
	c.admission()
	if f.StaticAuditLog.Enable {
		c.audit()
	}
	if f.OpenIDConnect.Enable {
		c.oidc()
	}
	c.encryption()
}

// admit adds an admission plugin. The flag replaces kubeadm's own, which is NodeRestriction.
func (c *converter) admit(plugin string) {
	const flag = "enable-admission-plugins"
	plugins := commaList(cmp.Or(c.out.APIServer.ExtraArgs[flag], "NodeRestriction"))
	if !slices.Contains(plugins, plugin) {
		setFlag(&c.out.APIServer.ExtraArgs, flag, strings.Join(append(plugins, plugin), ","))
	}
}

func (c *converter) audit() {
	in := c.in.Features.StaticAuditLog.Config
	c.out.Audit = &desired.Audit{
		Policy:     c.inline(in.PolicyFilePath, "features.staticAuditLog.config.policyFilePath"),
		Path:       cmp.Or(in.LogPath, "/var/log/kubernetes/audit.log"),
		MaxAge:     cmp.Or(in.LogMaxAge, 30),
		MaxBackups: cmp.Or(in.LogMaxBackup, 3),
		MaxSize:    cmp.Or(in.LogMaxSize, 100),
	}
}

func (c *converter) oidc() {
	const section = "features.openidConnect.config"
	in := c.in.Features.OpenIDConnect.Config
	out := &desired.OIDC{
		IssuerURL:         in.IssuerURL,
		ClientID:          cmp.Or(in.ClientID, "kubernetes"),
		UsernameClaim:     cmp.Or(in.UsernameClaim, "sub"),
		UsernamePrefix:    cmp.Or(in.UsernamePrefix, "oidc:"),
		GroupsClaim:       cmp.Or(in.GroupsClaim, "groups"),
		GroupsPrefix:      unless(cmp.Or(in.GroupsPrefix, "oidc:"), "-"),
		SigningAlgorithms: commaList(cmp.Or(in.SigningAlgs, "RS256")),
	}
	if claim, value, ok := strings.Cut(in.RequiredClaim, "="); ok {
		out.RequiredClaims = map[string]string{strings.TrimSpace(claim): strings.TrimSpace(value)}
	} else if in.RequiredClaim != "" {
		c.fail(section+".requiredClaim", "must be CLAIM=VALUE")
	}
	switch {
	case strings.HasPrefix(in.CAFile, "/"): // KubeOne passes it on, so it is the control planes' file
		c.warn(section+".caFile", "is a path on the control planes, so a new one must have that file: to have pawl put it there, name a copy relative to the manifest")
		for name, value := range map[string]string{
			"issuer-url": out.IssuerURL, "client-id": out.ClientID, "ca-file": in.CAFile,
			"username-claim": out.UsernameClaim, "username-prefix": out.UsernamePrefix,
			"groups-claim": out.GroupsClaim, "groups-prefix": out.GroupsPrefix,
			"required-claim": in.RequiredClaim, "signing-algs": strings.Join(out.SigningAlgorithms, ","),
		} {
			setFlag(&c.out.APIServer.ExtraArgs, "oidc-"+name, value)
		}
		return // the oidc section would not go with these
	case in.CAFile != "":
		out.CA = c.inline(in.CAFile, section+".caFile")
	}
	c.out.OIDC = out
}

func (c *converter) encryption() {
	const section = "features.encryptionProviders"
	switch in := c.in.Features.EncryptionProviders; {
	case in.Enable:
		c.out.Encryption = &desired.Encryption{}
		if custom := string(in.CustomEncryptionConfiguration); strings.TrimSpace(custom) != "" {
			c.out.Encryption.Configuration = c.extractServiceSecret("encryption configuration", custom, section+".customEncryptionConfiguration")
			c.warn(section+".customEncryptionConfiguration", "is used only if the cluster has no keys yet: to rotate them, see docs/rotate-keys.md")
		}
	case c.given(section + ".enable"):
		c.out.Encryption = &desired.Encryption{Disabled: true}
		c.warn(section, "is off, so a new cluster stores Secrets unencrypted. pawl never decrypts: a cluster whose Secrets are encrypted stays so")
	case c.given(section):
		c.warn(section, "is not used without enable: true. A new cluster gets a key that pawl makes, and a running one stays as it is")
	}
}
