package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Mask replaces a credential wherever it must not be shown. Parse refuses a spec that contains Mask.
const Mask = "[masked credential]"

// credentialFormat is one way to recognise a credential inside any text.
type credentialFormat struct {
	// hint is a substring of every match. Looking for it first avoids running the pattern on most texts.
	hint string
	// pattern matches the credential. If the pattern has a group, only that group is the credential.
	pattern *regexp.Regexp
}

func format(hint, pattern string) credentialFormat {
	return credentialFormat{hint, regexp.MustCompile(pattern)}
}

// urlPassword ends at the last @, since people leave @ and / in passwords unescaped. Digits that are followed by a
// path, a query or a comma are a port. A quote ends the URL, unless no password is found that way.
const urlPassword = `([^\s\d/"][^\s"]*|\d+[^\s\d/?#,"][^\s"]*|\d+|[^\s\d/][^\s/]*)@` //nolint:gosec // It is a pattern.

var credentialFormats = []credentialFormat{
	format("PRIVATE KEY", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.*?)-----END [A-Z ]*-----|[\w\s+/=\\]*)`),
	format("://", `://[^\s/:\["]*:`+urlPassword),
	format("@tcp(", `\w:([^\s"]+)@tcp\(`), // MySQL's addresses for Go.
	format("@unix(", `\w:([^\s"]+)@unix\(`),
	format("assword=", `(?:^|[?&; "])[Pp]assword=('[^']+'|[^\s&;"]+)`), // A URL's query, or a connection string.
	format("hooks.slack.com/", `hooks\.slack\.com/services/T\w+/B\w+/(\w+)`),
	format("eyJ", `eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`), // A JSON Web Token.

	format("hf_", `hf_[A-Za-z0-9]{20,}`),                                                // Hugging Face
	format("sk-", `\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})`), // OpenAI, Anthropic and others
	format("nvapi-", `nvapi-[\w-]{20,}`),                                                // NVIDIA
	format("gsk_", `gsk_[A-Za-z0-9]{20,}`),                                              // Groq
	format("r8_", `\br8_[A-Za-z0-9]{30,}`),                                              // Replicate
	format("wandb_", `wandb_v1_\w{20,}`),                                                // Weights & Biases
	format("AIza", `AIza[\w-]{30,}`),                                                    // Google's API keys
	format("ya29.", `ya29\.[\w.-]{20,}`),                                                // Google's access tokens
	format("GOCSPX-", `GOCSPX-[\w-]{20,}`),                                              // Google's OAuth clients
	format("IA", `\bA[KS]IA[0-9A-Z]{16}\b`),                                             // AWS
	format("gh", `gh[pousr]_[A-Za-z0-9]{20,}`),                                          // GitHub
	format("github_pat_", `github_pat_\w{20,}`),
	format("glpat-", `glpat-[\w.-]{20,}`),         // GitLab
	format("xox", `xox[abeprs]-[\w-]{10,}`),       // Slack
	format("xapp-", `xapp-\d-[\w-]{10,}`),         // Slack's apps
	format("k_", `\b[sr]k_(?:live|test)_\w{16,}`), // Stripe
	format("whsec_", `whsec_[A-Za-z0-9+/=]{20,}`), // Webhooks' signing keys
	format("SG.", `\bSG\.[\w-]{20,}\.[\w-]{20,}`), // SendGrid
	format("npm_", `npm_[A-Za-z0-9]{30,}`),        // npm
	format("pypi-", `pypi-AgE[\w-]{30,}`),         // PyPI
	format("dckr_pat_", `dckr_pat_[\w-]{20,}`),    // Docker Hub
	format("pul-", `\bpul-[0-9a-f]{40}`),          // Pulumi Cloud
	format("stk_", `\bstk_[A-Za-z0-9][\w-]{20,}`), // Stoker's own API tokens
}

// placeholder matches text such as ${PASSWORD} that stands where a password would, and needs no masking. It also
// matches the beginning of Mask, so that masking twice changes nothing.
var placeholder = regexp.MustCompile(`^(\$\{.*\}|\$\(.*\)|\$[A-Z_]+|<.*>|\{.*\}|\*+|\[secret\]|\[masked)$`)

// MaskCredentials puts Mask in the place of each part of a text that is plainly a credential: a token of a known
// format, a private key, or the password in a URL or a connection string.
func MaskCredentials(text string) string {
	for _, format := range credentialFormats {
		if strings.Contains(text, format.hint) {
			text = format.mask(text)
		}
	}
	return text
}

func (f credentialFormat) mask(text string) string {
	var masked strings.Builder
	copied := 0
	for _, match := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
		start := match[len(match)-2]
		end := match[len(match)-1]
		if !placeholder.MatchString(text[start:end]) {
			masked.WriteString(text[copied:start] + Mask)
			copied = end
		}
	}
	return masked.String() + text[copied:]
}

// HoldsCredential tells whether MaskCredentials would change a text.
func HoldsCredential(text string) bool { return MaskCredentials(text) != text }

// MaskVariable is MaskCredentials for a variable's value. If the name suggests a secret, it masks the whole value.
func MaskVariable(name, value string) string {
	if LooksSecret(name, value) {
		return Mask
	}
	return MaskCredentials(value)
}

// variablePath matches the path of a variable's value in a spec or in Pulumi's properties. One of its groups is the name.
var variablePath = regexp.MustCompile(`\]\.env\.(.+)$|\.envs\[(.+)\]\.value$`)

// MaskField is MaskCredentials for the value of the field at a path.
func MaskField(path, value string) string {
	if names := variablePath.FindStringSubmatch(path); names != nil {
		return MaskVariable(names[1]+names[2], value)
	}
	return MaskCredentials(value)
}

// Masked returns a copy of the spec with the credentials in its variables, commands and arguments masked.
func (s Spec) Masked() Spec {
	s.Containers = slices.Clone(s.Containers)
	for i := range s.Containers {
		c := &s.Containers[i]
		c.Command, c.Args, c.Env = maskEach(c.Command), maskEach(c.Args), maps.Clone(c.Env)
		for name, value := range c.Env {
			c.Env[name] = MaskVariable(name, value)
		}
	}
	return s
}

func maskEach(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = MaskCredentials(word)
	}
	return words
}

// StoredNameFor suggests the name of a stored secret for a variable or a volume, as hf-token for HF_TOKEN.
func StoredNameFor(owner string) string {
	return strings.Trim(notInStoredName.ReplaceAllString(strings.ToLower(owner), "-"), "-")
}

var notInStoredName = regexp.MustCompile(`[^a-z0-9]+`)

// refuseMasks stops a spec that was copied from a masked view from being deployed with Mask as a real value.
func (c *checker) refuseMasks(container Container, path string) {
	check := func(path, text string) {
		if strings.Contains(text, Mask) {
			c.refuse(path, "has %s where the spec that it was copied from has a credential; a developer must give the real value, best as a stored secret",
				Mask)
		}
	}
	for _, name := range sortedKeys(container.Env) {
		check(fieldPath(path+".env", name), container.Env[name])
	}
	check(path+".command", strings.Join(container.Command, "\n"))
	check(path+".args", strings.Join(container.Args, "\n"))
}
