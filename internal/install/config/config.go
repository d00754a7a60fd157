// Package config reads the operator's config file: environments with their policies, sign-in and teams, trusted CI jobs,
// notifications, additions to the catalog, and templates.
//
// [Read] takes the file and its templates from the disk. [Parse] decodes the YAML into structs that mirror the file, and then converts each part to the types that the rest
// of Stoker uses. It reports all errors at once, each with its line. A key without a value is an error wherever
// reading it as left out would lift a limit.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/internal/workload/templates"
	"github.com/stoker/stoker/programs/spec"
)

// Config is what an installation offers.
type Config struct {
	Environments []model.Environment
	Catalog      *spec.Catalog
	Templates    []templates.Template
	// Policies is keyed by environment name.
	Policies map[string]policy.Policy
	Access   auth.Settings
	Routes   []model.Route
	// Webhooks is keyed by route name.
	Webhooks map[string]Webhook
	// Files are what the config was made from, and Facts is the same in a form that can be compared.
	Files model.ConfigFiles
	Facts model.ConfigFacts
}

type file struct {
	Environments  []environment   `yaml:"environments" doc:"The projects that Stoker deploys to. --project and --sandbox add one more, and an entry of the same name gives that a policy."`
	Catalog       spec.Catalog    `yaml:"catalog" doc:"Changes to the built-in GPUs, regions and prices, in the shape of programs/spec/catalog.yaml. A list replaces a list."`
	Templates     string          `yaml:"templates" doc:"A folder of spec files, relative to this file. One with a built-in template's name replaces it."`
	SignIn        *signIn         `yaml:"signIn" doc:"The OpenID Connect provider with which people sign in. Without it, only the admin token does."`
	Admins        []string        `yaml:"admins" doc:"Members who may do everything. A member is an address, group:NAME or domain:NAME, and with Entra also role:VALUE or id:OBJECT_ID."`
	Viewers       []string        `yaml:"viewers" doc:"Members who may read every team."`
	Teams         map[string]team `yaml:"teams" doc:"The teams, by name. Without any, an admin may name any team."`
	CI            []ciRule        `yaml:"ci" doc:"Rules that give CI jobs a role. A job gets the first that it matches."`
	RateLimits    rateLimits      `yaml:"rateLimits" doc:"Limits on requests, for each replica."`
	Notifications []notification  `yaml:"notifications" doc:"Where notifications go, in up to 1,000 routes."`
}

type environment struct {
	Name        string     `yaml:"name" doc:"It appears in every address, as in /stacks/dev/chat. An environment that has stacks cannot be removed."`
	Project     string     `yaml:"project" doc:"The project's id. It cannot change while the environment has stacks."`
	Impersonate string     `yaml:"impersonate" doc:"A service account to act as here, so that Stoker's own needs no role in the project."`
	Scan        string     `yaml:"scan" doc:"When to scan for drift: five cron fields in UTC, or off. The default is that of --scan."`
	Policy      policyFile `yaml:"policy" doc:"What the environment allows. A key that is left out sets no limit, and an empty list allows nothing."`
}

var (
	projectPattern     = regexp.MustCompile(`^([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	accountPattern     = regexp.MustCompile(`^[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com$`)
	environmentPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,30}$`)
)

// IsProject tells whether a text can be a Google Cloud project's id.
func IsProject(id string) bool { return projectPattern.MatchString(id) }

// IsEnvironmentName tells whether a text can name an environment.
func IsEnvironmentName(name string) bool { return environmentPattern.MatchString(name) }

// ScanCron checks and normalizes the cron expression of drift scans. It returns "" for off.
func ScanCron(typed string) (string, error) {
	text := strings.Join(strings.Fields(typed), " ")
	if strings.EqualFold(text, "off") || text == "" {
		return "", nil
	}
	const how = "takes five cron fields, as in */5 * * * *, or off"
	if strings.Contains(text, "TZ=") && !strings.Contains(text, " ") { // The library would panic.
		return "", errors.New(how)
	}
	if !strings.Contains(text, "TZ=") {
		text = "TZ=UTC " + strings.ToLower(text) // Else each replica would go by its own machine's zone.
	}
	timetable, err := cron.ParseStandard(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", how, err)
	}
	if timetable.Next(time.Now()).IsZero() {
		return "", errors.New("names a day that never comes")
	}
	return text, nil
}

// Read reads a config file and its folder of templates, and checks neither. path may be empty.
func Read(path string) (files model.ConfigFiles, err error) {
	if path == "" {
		return files, nil
	}
	text, err := os.ReadFile(path)
	files.Text = string(text)
	var named struct {
		Templates string `yaml:"templates"`
	}
	if err != nil || yaml.Unmarshal(text, &named) != nil || named.Templates == "" { // Parse explains bad YAML.
		return files, err
	}
	folder := named.Templates
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(filepath.Dir(path), folder)
	}
	var folderErr error
	files.Templates, folderErr = templates.ReadFolder(os.DirFS(folder), ".")
	if failure, isOfPath := errors.AsType[*fs.PathError](folderErr); isOfPath && failure.Path == "." {
		folderErr = failure.Err
	}
	if folderErr != nil {
		files.TemplatesFault = fmt.Sprintf("the templates in %s: %v", folder, folderErr)
	}
	return files, nil
}

// Load is Read followed by Parse.
func Load(path string, given []model.Environment, scan string) (Config, error) {
	files, err := Read(path)
	if err != nil {
		return Config{}, err
	}
	loaded, err := Parse(files, given, scan)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return loaded, nil
}

// Parse adds a config file to the built-in defaults and to the environments that flags gave. scan, from ScanCron, applies
// to the environments that set no scan of their own. The error has a line for each fault.
func Parse(files model.ConfigFiles, given []model.Environment, scan string) (Config, error) {
	var f file
	r := reader{Config: Config{
		Environments: slices.Clone(given), Catalog: spec.DefaultCatalog(), Policies: map[string]policy.Policy{},
		Webhooks: map[string]Webhook{}, Files: files,
	}}
	if err := decode([]byte(files.Text), &f, &r.document); err != nil {
		return Config{}, err
	}
	for i := range r.Environments {
		r.Environments[i].Scan = scan
	}
	if err := r.Catalog.Extend(f.Catalog); err != nil {
		r.refuse(keyPath{"catalog"}, "has faults:\n%v", err)
	}
	r.readAccess(f)
	for i, env := range f.Environments {
		r.readEnvironment(keyPath{"environments", i}, env, scan)
	}
	r.readCIRules(f.CI)
	r.readNotifications(f.Notifications)
	if len(r.Environments) == 0 && len(r.faults) == 0 {
		r.faults = append(r.faults, errors.New("it has no environments; add some, or give --project or --sandbox"))
	}
	if len(r.faults) == 0 {
		r.readTemplates(f.Templates)
	}
	if len(r.faults) > 0 {
		return Config{}, errors.Join(r.faults...)
	}
	var err error
	r.Facts, err = r.facts()
	return r.Config, err
}

func (r *reader) readTemplates(folder string) {
	if r.Files.TemplatesFault != "" {
		r.refuse(keyPath{"templates"}, "cannot be used: %s", r.Files.TemplatesFault)
		return
	}
	var err error
	r.Templates, err = templates.Load(r.Files.Templates, r.Catalog)
	if err != nil {
		r.refuse(keyPath{"templates"}, "cannot be used: the templates in %s: %v", folder, err)
	}
}

// readEnvironment adds an environment. If flags gave one of the same name, the file's settings are added to that.
func (r *reader) readEnvironment(at keyPath, env environment, usualScan string) {
	index := slices.IndexFunc(r.Environments, func(other model.Environment) bool { return other.Name == env.Name })
	if index >= 0 {
		env.Project = cmp.Or(env.Project, r.Environments[index].Project)
	}
	_, seen := r.Policies[env.Name]
	scan, err := ScanCron(cmp.Or(env.Scan, usualScan))
	read := model.Environment{Name: env.Name, Project: env.Project, Impersonate: env.Impersonate, Scan: scan}
	switch {
	case err != nil:
		r.refuse(at.in("scan"), "%v", err)
	case !IsEnvironmentName(env.Name):
		r.refuse(at.in("name"), "begins with a letter, and holds up to 31 lower-case letters, digits and hyphens")
	case !IsProject(env.Project):
		r.refuse(at.in("project"), "takes the project's id, as in acme-ml-prod, not its name or number")
	case env.Impersonate != "" && !accountPattern.MatchString(env.Impersonate):
		r.refuse(at.in("impersonate"), "takes a service account's address, as in stoker@acme-ml-prod.iam.gserviceaccount.com")
	case seen || (index >= 0 && env.Project != r.Environments[index].Project):
		r.refuse(at.in("name"), "is taken: there is already an environment named %s", env.Name)
	case index >= 0:
		read.EmulatorURL = r.Environments[index].EmulatorURL
		r.Environments[index] = read
	default:
		r.Environments = append(r.Environments, read)
	}
	r.Policies[env.Name] = r.readPolicy(at.in("policy"), env.Policy)
}
