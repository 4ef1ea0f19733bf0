package crash

import "testing"

func TestARefusedValueIsLeftOut(t *testing.T) {
	for said, want := range map[string]string{
		`Error: invalid argument "s3cret" for "--max-pods" flag: strconv.ParseInt: parsing "s3cret": invalid syntax`: `Error: invalid argument [redacted] for "--max-pods" flag: strconv.ParseInt: parsing [redacted]: invalid syntax`,
		`invalid argument "a=s3cret" for "--vmodule" flag: parsing "s3cret"`:                                         `invalid argument [redacted] for "--vmodule" flag: parsing [redacted]`,
		`invalid value "s3cret" for flag -quota-backend-bytes: parse error`:                                          `invalid value [redacted] for flag -quota-backend-bytes: parse error`,
		`"staticPodURL: Invalid value: \"s3cret\": not a URL"`:                                                       `"staticPodURL: Invalid value: [redacted]: not a URL"`,
		`Error: unknown flag: --no-such-flag`:                                                                        `Error: unknown flag: --no-such-flag`,
	} {
		if got := withoutValue(said); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
