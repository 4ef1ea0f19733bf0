package desired

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
)

// Texts is a manifest's free text, by digest.
type Texts map[string]string

const sealPrefix = "hidden:"

var sealPattern = regexp.MustCompile(`^"?` + sealPrefix + `([0-9a-f]{16})"?$`)

// TextDigest is what stands for a text in a sealed manifest.
func TextDigest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// digest returns the digest that a sealed free text names, or "".
func (p freeText) digest() string {
	if match := sealPattern.FindStringSubmatch(p.text); match != nil {
		return match[1]
	}
	return ""
}

// Seal returns c as it may be logged and shown, with a digest in the place of each
// free text, and adds those texts to the others. What is sealed stays as it is.
func (t Texts) Seal(c Cluster) Cluster {
	return c.rewrite(func(p freeText) string {
		if p.digest() != "" {
			return p.text
		}
		digest := TextDigest(p.text)
		t[digest] = p.text
		if p.isJSON {
			return strconv.Quote(sealPrefix + digest)
		}
		return sealPrefix + digest
	})
}

// Unseal puts back each of c's texts that t has.
func (t Texts) Unseal(c Cluster) Cluster {
	return c.rewrite(func(p freeText) string {
		if text := t[p.digest()]; text != "" {
			return text
		}
		return p.text
	})
}

// Sealed returns the digests that c has in the place of texts, by their paths.
func (c Cluster) Sealed() map[string]string {
	digests := map[string]string{}
	for _, p := range c.freeTexts() {
		if digest := p.digest(); digest != "" {
			digests[p.path] = digest
		}
	}
	return digests
}
