// Package config reads the operator's config file.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/templates"
	"github.com/stoker/stoker/programs/spec"
)

// Config is what an installation offers.
type Config struct {
	Environments []model.Environment
	Catalog      *spec.Catalog
	Templates    []templates.Template
}

type file struct {
	Environments []environment `yaml:"environments"`
	Catalog      spec.Catalog  `yaml:"catalog"`
	Templates    string        `yaml:"templates"`
}

type environment struct {
	Name        string `yaml:"name"`
	Project     string `yaml:"project"`
	Impersonate string `yaml:"impersonate"`
	Scan        string `yaml:"scan"`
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

// ScanCron checks when scans are to run. It returns nothing for off.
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
	} else if timetable.Next(time.Now()).IsZero() {
		return "", errors.New("names a day that never comes")
	}
	return text, nil
}

// Load adds a config file to the environments that flags gave, and to what is built in. path may be empty.
// scan is for the environments that have none of their own, as ScanCron returns it.
func Load(path string, given []model.Environment, scan string) (Config, error) {
	var f file
	if path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return Config{}, err
		}
		if err := decode(text, &f); err != nil {
			return Config{}, fmt.Errorf("%s: %w", path, err)
		}
		if f.Templates != "" && !filepath.IsAbs(f.Templates) {
			f.Templates = filepath.Join(filepath.Dir(path), f.Templates)
		}
	}
	c := Config{Environments: slices.Clone(given), Catalog: spec.DefaultCatalog()}
	for i := range c.Environments {
		c.Environments[i].Scan = scan
	}
	if err := c.addEnvironments(f.Environments, scan); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	err := c.Catalog.Extend(f.Catalog)
	if err != nil {
		return Config{}, fmt.Errorf("%s: in the catalog:\n%w", path, err)
	}
	c.Templates, err = templates.Load(f.Templates, c.Catalog)
	return c, err
}

func decode(text []byte, into *file) error {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	documents.KnownFields(true)
	err := documents.Decode(into)
	for err == nil {
		var more *file
		if err = documents.Decode(&more); more != nil {
			return errors.New("it has a second YAML document; keep one")
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *Config) addEnvironments(more []environment, usualScan string) error {
	for i, env := range more {
		scan, err := ScanCron(cmp.Or(env.Scan, usualScan))
		switch {
		case err != nil:
			return fmt.Errorf("environments[%d].scan %w", i, err)
		case !IsEnvironmentName(env.Name):
			return fmt.Errorf("environments[%d].name begins with a letter, and holds up to 31 lower-case letters, digits and hyphens", i)
		case !IsProject(env.Project):
			return fmt.Errorf("environments[%d].project takes the project's id, as in acme-ml-prod, not its name or number", i)
		case env.Impersonate != "" && !accountPattern.MatchString(env.Impersonate):
			return fmt.Errorf("environments[%d].impersonate takes a service account's address, as in stoker@acme-ml-prod.iam.gserviceaccount.com", i)
		case slices.ContainsFunc(c.Environments, func(other model.Environment) bool { return other.Name == env.Name }):
			return fmt.Errorf("environments[%d]: there is already an environment named %s", i, env.Name)
		}
		c.Environments = append(c.Environments, model.Environment{Name: env.Name, Project: env.Project, Impersonate: env.Impersonate, Scan: scan})
	}
	if len(c.Environments) == 0 {
		return errors.New("it has no environments; add some, or give --project or --sandbox")
	}
	return nil
}
