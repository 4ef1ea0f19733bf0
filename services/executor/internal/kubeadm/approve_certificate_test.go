package kubeadm

import "testing"

func TestAnAddressThatTheHostLacksIsApprovedOnlyOnTheCloudsWord(t *testing.T) {
	c, w := liveWork(t)
	floating, another := c.Host("w1").AskForCertificate("198.51.100.7"), c.Host("w1").AskForCertificate("198.51.100.8")
	check(t, ApproveCertificate(t.Context(), w))
	if floating() || another() {
		t.Fatal("a request was approved on the kubelet's word")
	}

	w.ServerNames = []string{"w1", "198.51.100.7"}
	check(t, ApproveCertificate(t.Context(), w))
	if !floating() || another() {
		t.Errorf("the server's address is approved: %t, and another: %t", floating(), another())
	}
}
