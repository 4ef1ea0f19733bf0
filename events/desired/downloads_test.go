package desired

import "testing"

func TestWhereTheRuntimeComesFrom(t *testing.T) {
	for mirrors, server := range map[Mirrors]string{
		{Binaries: defaultBinaries}:                            "https://github.com",
		{Binaries: "https://a.test"}:                           "https://a.test",
		{Binaries: "https://a.test", Runtime: "http://b.test"}: "http://b.test",
		{Binaries: defaultBinaries, Runtime: "http://b.test"}:  "http://b.test",
	} {
		want := server + "/opencontainers/runc/releases/download/v" + runcVersion.String() + "/runc.arm64"
		if got := mirrors.Downloads(Version{1, 37, 2}, "arm64")[4].URL; got != want {
			t.Errorf("with %+v, runc comes from %s, want %s", mirrors, got, want)
		}
	}
}
