package spec_test

import (
	"strings"
	"testing"

	"github.com/stoker/stoker/programs/spec"
)

func TestOnlyWhatIsPlainlyACredentialIsMasked(t *testing.T) {
	random := strings.Repeat("aB3", 12)
	key := "-----BEGIN " + "RSA PRIVATE KEY-----"
	// In each text, the credential stands between « and ».
	for _, marked := range []string{
		"«hf_" + random + "»", "Bearer «sk-" + random + "»", "«sk-ant-api03-" + random + "»", "«ghp_" + random + "»,«glpat-" + random + "»",
		"«AIza" + random + "»", "«AKIA" + strings.Repeat("A1", 8) + "»", "«xoxb-1-" + random + "»", "«stk_" + random + "»",
		"«eyJ" + random + ".eyJ" + random + "." + random + "»", "https://hooks.slack.com/services/T0/B0/«" + random + "»",
		"«" + key + "\nMIIB\n-----END RSA PRIVATE KEY-----»\n", `{"private_key": "«` + key + `\nMIIB\n-----END RSA PRIVATE KEY-----»\n"}`, "«" + key + "\nMIIB»",
		"postgres://app:«hunter2»@db:5432/app", "redis://:«1234»@cache", "amqp://me@host:«p@s/s»@queue/", `mysql://app:«a"b»@db`,
		`{"A":"https://u:«p»@h","B":"me@example.com"}`, "app:«hunter2»@tcp(db)/app", "host=db password=«hunter2» user=app",
		"jdbc:postgresql://db/app?user=app&password=«hunter2»&ssl=true", "Server=db;Password=«hunter2»;",

		"large-v3", "hf_transfer", "hf_hub_enable_hf_transfer_for_downloads", "task-" + random, "sk-learn-pipeline-for-tabular-data",
		"https://example.com:8443/users/@me", "docker://registry:5000/app@sha256:abc", "http://[::1]:80/a@b", "https://user@example.com/",
		"http://host:8080?to=me@example.com", "postgres://app:${DB_PASSWORD}@db/app", "postgres://app:$(PASSWORD)@db/app", "password=<yours>",
		"-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----", "",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		var want string
		for i, part := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
			if i%2 == 1 {
				part = spec.Mask
			}
			want += part
		}
		if got := spec.MaskCredentials(text); got != want || spec.MaskCredentials(got) != got {
			t.Errorf("%q becomes %q and then %q, want %q", text, got, spec.MaskCredentials(got), want)
		}
	}
}
