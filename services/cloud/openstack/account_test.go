package openstack

import "testing"

func TestSettleLeavesWhatTheSDKAccepts(t *testing.T) {
	for name, test := range map[string]struct{ given, want auth }{
		"as Horizon writes it": {
			auth{User: "u", Password: "p", ProjectID: "1", Project: "lab", UserDomain: "Default", ProjectDomainID: "default"},
			auth{User: "u", Password: "p", ProjectID: "1", UserDomain: "Default"},
		},
		"one domain for both": {
			auth{User: "u", Password: "p", Project: "lab", Domain: "corp"},
			auth{User: "u", Password: "p", Project: "lab", UserDomain: "corp", ProjectDomain: "corp"},
		},
		"a user by id": {
			auth{UserID: "7", User: "u", Password: "p", Project: "lab", UserDomain: "corp"},
			auth{UserID: "7", Password: "p", Project: "lab", ProjectDomain: "corp"},
		},
		"a credential by id, over a password": {
			auth{CredentialID: "c", CredentialSecret: "s", User: "u", Password: "p", Project: "lab"},
			auth{CredentialID: "c", CredentialSecret: "s"},
		},
		"a credential by name": {
			auth{Credential: "c", CredentialSecret: "s", User: "u", Project: "lab"},
			auth{Credential: "c", CredentialSecret: "s", User: "u", UserDomainID: "default"},
		},
	} {
		got := test.given.normalize()
		scope, err := got.options().ToTokenV3ScopeMap()
		if err == nil {
			_, err = got.options().ToTokenV3CreateMap(scope)
		}
		if got != test.want || err != nil {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, test.want)
		}
	}
}
