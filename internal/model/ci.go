package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// GitHost is a kind of server that keeps repositories and runs their CI.
type GitHost string

// The hosts.
const (
	GitHub GitHost = "github"
	GitLab GitHost = "gitlab"
)

// GitHosts lists them.
var GitHosts = []GitHost{GitHub, GitLab}

// CIJob is what a CI system's ID token says of the job that has it. Its JSON is stored.
type CIJob struct {
	// Rule names the rule that let the job in.
	Rule   string `json:"rule"`
	Issuer string `json:"issuer"`
	// Rules go by the ids, since a name can pass to another repository or owner.
	Repository   string `json:"repository"`
	RepositoryID string `json:"repositoryId"`
	OwnerID      string `json:"ownerId"`
	// Ref is in full, as in refs/heads/main.
	Ref         string `json:"ref"`
	Event       string `json:"event"`
	Environment string `json:"environment,omitempty"`
	// Job is for people, as in "run 123". Workflow is the file that defines it, and User is who set it off.
	Job      string `json:"job"`
	Workflow string `json:"workflow,omitempty"`
	User     string `json:"user,omitempty"`
}

// String has all that a rule can go by, so that an admin can write one from a refusal.
func (j CIJob) String() string {
	text := fmt.Sprintf("%s of %s (repositoryId %s, ownerId %s), on %s for the event %s", j.Job, j.Repository, j.RepositoryID, j.OwnerID, j.Ref, j.Event)
	if j.Environment != "" {
		text += ", in the environment " + j.Environment
	}
	return text
}

// CIRule trusts some CI jobs with a role.
type CIRule struct {
	Name   string
	Host   GitHost
	Issuer string
	// A job must match each list that is not empty. Events never is, and nor are both lists of ids. Refs are patterns.
	RepositoryIDs, OwnerIDs, Refs, Events, JobEnvironments []string

	Team string
	Role Role
	// Envs is empty for all of Stoker's environments.
	Envs []string
}

// Matches tells whether the rule is for a job.
func (r CIRule) Matches(job CIJob) bool {
	isRef := func(pattern string) bool {
		matches, _ := path.Match(pattern, job.Ref) // The config file's patterns have been checked.
		return matches
	}
	// GitHub and GitLab both ignore letter case in an environment's name.
	return r.Issuer == job.Issuer && allows(r.RepositoryIDs, job.RepositoryID) && allows(r.OwnerIDs, job.OwnerID) &&
		slices.Contains(r.Events, job.Event) && allows(r.JobEnvironments, strings.ToLower(job.Environment)) &&
		(len(r.Refs) == 0 || slices.ContainsFunc(r.Refs, isRef))
}
