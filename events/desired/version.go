package desired

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a Kubernetes release. As text it is "1.34.3".
type Version struct{ Major, Minor, Patch int }

var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?$`)

// ParseVersion reads a release such as 1.34.3 or v1.34.3, however old.
func ParseVersion(s string) (Version, error) {
	m := versionPattern.FindStringSubmatch(s)
	if m == nil {
		return Version{}, fmt.Errorf("must be an exact release, with three numbers and no suffix, such as %s", NewestRelease().Version)
	}
	if m[3] == "" {
		return Version{}, fmt.Errorf("%s has no patch number: name an exact release, such as %s", s, NewestRelease().Version)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // the pattern admits nothing else
		return n
	}
	return Version{number(m[1]), number(m[2]), number(m[3])}, nil
}

// String returns the version with no leading v.
func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// Compare returns -1, 0 or +1 as v is older than, equal to or newer than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.Patch, w.Patch))
}

// IsZero reports whether the version is unset.
func (v Version) IsZero() bool { return v == Version{} }

// MarshalText implements [encoding.TextMarshaler].
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}
