package spec

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxEnvBytes      = 32768
	maxStoredSecrets = 50
)

var (
	reservedEnv = map[Kind][]string{
		KindService: {"K_SERVICE", "K_REVISION", "K_CONFIGURATION"},
		KindJob:     {"CLOUD_RUN_JOB", "CLOUD_RUN_EXECUTION", "CLOUD_RUN_TASK_INDEX", "CLOUD_RUN_TASK_ATTEMPT", "CLOUD_RUN_TASK_COUNT"},
	}
	secretPattern    = regexp.MustCompile(`^(projects/[a-z0-9.:-]+/secrets/)?[\w-]{1,255}$`)
	versionPattern   = regexp.MustCompile(`^([1-9]\d{0,17}|[A-Za-z][\w-]{0,62})$`)
	referencePattern = regexp.MustCompile(`\$\([A-Za-z_]\w*\)`)
)

// IsStoredName tells whether a text can name a stored secret.
func IsStoredName(name string) bool { return dnsLabelPattern.MatchString(name) }

func (c *checker) checkEnv(container Container, path string) {
	c.refuseMasks(container, path)
	c.checkStackEnv(container, path)
	const inArguments = "holds a credential, which Stoker masks for viewers but stores and deploys as plain text; have the program read it from a variable in secretEnv"
	if slices.ContainsFunc(container.Command, HoldsCredential) {
		c.warn(path+".command", inArguments)
	}
	if slices.ContainsFunc(container.Args, HoldsCredential) {
		c.warn(path+".args", inArguments)
	}
	for _, name := range sortedKeys(container.Env) {
		path := fieldPath(path+".env", name)
		value := container.Env[name]
		c.checkVariableName(container, name, path)
		switch {
		case len(value) > maxEnvBytes:
			c.refuse(path, "has %d bytes; Cloud Run allows %d", len(value), maxEnvBytes)
		case HoldsCredential(value):
			c.warn(path, "holds a credential, which Stoker masks for viewers but stores and deploys as plain text; %s", howToStore(name))
		case LooksSecret(name, value):
			c.warn(path, "looks like a secret, and would be stored and shown as typed; %s", howToStore(name))
		case referencePattern.MatchString(value):
			c.warn(path, "Cloud Run does not expand $(NAME) in a variable; the container gets that text as it is")
		}
	}
	for _, name := range sortedKeys(container.SecretEnv) {
		path := fieldPath(path+".secretEnv", name)
		ref := container.SecretEnv[name]
		if _, twice := container.Env[name]; twice {
			c.refuse(path, "is also a plain variable; keep one")
		}
		c.checkVariableName(container, name, path)
		if c.checkSecretSource(ref.Stored, ref.Secret, path) {
			c.checkVersion(ref.Version, ref.Stored != "", path+".version")
		}
	}
}

func howToStore(variable string) string {
	name := StoredNameFor(variable)
	if !IsStoredName(name) {
		name = "NAME"
	}
	return "move it to secretEnv as {stored: " + name +
		"}, and give that secret the value in the portal or with stoker secrets set STACK " + name
}

func (c *checker) checkVariableName(container Container, name, path string) {
	switch kind := c.spec.Kind; {
	case name == "" || strings.ContainsAny(name, "\x00\r\n") || name != strings.TrimSpace(name):
		c.refuse(path, "a variable's name must not be empty, hold a line break, or have spaces at its ends")
	case kind == KindService && name == "PORT" && container.Port != nil:
		c.refuse(path, "Cloud Run sets PORT from the container's port; set that instead")
	case slices.Contains(reservedEnv[kind], name):
		c.refuse(path, "Cloud Run sets %s itself; choose another name", name)
	case strings.Contains(name, "="):
		c.warn(path, "a container takes a name to end at its first =; give the name and the value apart")
	case strings.HasPrefix(name, "X_GOOGLE_") || strings.HasPrefix(name, "CLOUD_RUN_") || (name == "PORT" && kind != KindService):
		c.warn(path, "Google keeps names like this for its own use, and may refuse it")
	}
}

// checkSecretSource never quotes its input, which may be a secret's value typed into the wrong field.
func (c *checker) checkSecretSource(stored, secret, path string) bool {
	switch {
	case !c.checkExactlyOne(path, "stored and secret", stored != "", secret != ""):
		return false
	case stored != "" && !IsStoredName(stored):
		c.refuse(path+".stored",
			"is a name of up to 63 lower-case letters, digits and hyphens, as in hf-token; the value is given apart from the spec")
	case secret != "" && !secretPattern.MatchString(secret):
		c.refuse(path+".secret", "must be a secret's name, or projects/PROJECT/secrets/NAME, without a version")
	}
	return true
}

func (c *checker) checkVersion(version string, stored bool, path string) {
	switch {
	case version == "" || version == Latest:
	case stored:
		c.refuse(path, "Stoker chooses the version of a stored secret; remove this one")
	case !versionPattern.MatchString(version):
		c.refuse(path, "%s is not a version; use latest, a number or an alias", quote(version))
	}
}
