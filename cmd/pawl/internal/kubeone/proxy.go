package kubeone

import (
	"strings"

	"github.com/pawl/pawl/events/desired"
)

type proxy struct {
	HTTP    string `key:"http"`
	HTTPS   string `key:"https"`
	NoProxy string `key:"noProxy"`
}

// readProxy reads the output of that name. It has no prefix, so it may be meant for something else.
func (t *Terraform) readProxy(output any) {
	wrapped, _ := output.(object)
	switch value := wrapped["value"].(type) {
	case nil:
	case object:
		t.report.decodeGenerated(nodeOf(value), proxyOutput, &t.proxy)
	default:
		t.report.warn(proxyOutput, "is not read, since it is not an object with http, https and noProxy")
	}
}

// mergeProxy fills in what the manifest leaves out. Here alone KubeOne lets the manifest win.
func (c *converter) mergeProxy(from proxy) {
	fill := func(key string, written *string, value string) {
		switch path, output := child("proxy", key), child(proxyOutput, key); {
		case value == "", value == *written:
		case *written == "":
			*written, c.moved[path] = value, output
		default:
			c.warn(output, "is not used, since the manifest sets %s", path)
		}
	}
	fill("http", &c.in.Proxy.HTTP, from.HTTP)
	fill("https", &c.in.Proxy.HTTPS, from.HTTPS)
	fill("noProxy", &c.in.Proxy.NoProxy, from.NoProxy)
}

func (c *converter) proxy() {
	in := c.in.Proxy
	if in.HTTP == "" && in.HTTPS == "" {
		if in.NoProxy != "" {
			c.warn(c.trace("proxy.noProxy"), "means nothing without proxy.http or proxy.https: remove it")
		}
		return
	}
	const advice = "let the hosts use the proxy without one"
	c.out.Proxy = desired.Proxy{
		HTTP:    c.plainURL(in.HTTP, "http", c.trace("proxy.http"), advice),
		HTTPS:   c.plainURL(in.HTTPS, "http", c.trace("proxy.https"), advice),
		NoProxy: commaList(in.NoProxy),
	}
}

// plainURL gives an address the scheme that KubeOne's tools assume, and keeps a login in it from being printed.
func (c *converter) plainURL(address, scheme, path, advice string) string {
	switch {
	case strings.Contains(address, "@"):
		c.fail(path, "holds a login, and manifests are logged: %s", advice)
		return ""
	case address == "" || strings.Contains(address, "://"):
		return address
	}
	return scheme + "://" + address
}
