package view

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestWhatKubeOneLeftIsShown(t *testing.T) {
	services := []events.ServiceCertificate{{Secret: "late", Expires: today.AddDate(0, 0, 20)}, {Secret: "over", Expires: today}, {Secret: "stray", Untrusted: true}}
	var got strings.Builder
	Status(&got, events.Status{ServiceCertificates: services, MachineDeployments: []events.MachineDeployment{
		{Name: "pool", Kubelet: desired.Version{Major: 1, Minor: 34, Patch: 3}, Replicas: 2, Current: 1, Machines: 3},
	}})
	ServiceCertificates(&got, services, today)
	for _, want := range []string{`pool +1\.34\.3 +1/2 +3 +rolling`, `add-ons: until 2030-01-10`, `late +\S+ +20d`, `over +\S+ +expired`, `stray +- +not from`} {
		if !regexp.MustCompile(want).MatchString(got.String()) {
			t.Errorf("want %q in\n%s", want, &got)
		}
	}
}
