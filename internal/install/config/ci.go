package config

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/httputil/loopback"
	"github.com/stoker/stoker/internal/model"
)

type ciRule struct {
	Name         string    `yaml:"name" doc:"The audit log and --ci-rule use it."`
	Host         string    `yaml:"host" doc:"github or gitlab."`
	Issuer       string    `yaml:"issuer" doc:"For a server of your own: https://HOST/_services/token for GitHub, or the address of GitLab."`
	Match        ciMatch   `yaml:"match" doc:"A job must match every key here. Each takes one value or a list."`
	Team         string    `yaml:"team" doc:"The team in which the job gets its role. A viewer may have *, for all teams."`
	Role         string    `yaml:"role" doc:"viewer, proposer or developer."`
	Environments oneOrMore `yaml:"environments" doc:"The job may use only these of Stoker's environments. The default is all."`
}

type ciMatch struct {
	RepositoryID oneOrMore `yaml:"repositoryId" doc:"The numeric id of the repository or the project. A rule needs this or ownerId."`
	OwnerID      oneOrMore `yaml:"ownerId" doc:"The numeric id of the repository's owner, or of the project's namespace."`
	Branch       oneOrMore `yaml:"branch" doc:"A branch, a pattern such as release/*, or a full ref such as refs/tags/v*."`
	Event        oneOrMore `yaml:"event" doc:"What started the job, such as pull_request or merge_request_event. The default is push, schedule and a manual start."`
	Environment  oneOrMore `yaml:"environment" doc:"The CI system's environment that the job names."`
}

// oneOrMore is a list whose only item may be written without brackets.
type oneOrMore []string

func (l *oneOrMore) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = []string{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// ciHosts has each host's own issuer and events. Only someone who may write to the repository can set off the usual events.
// Some of the others run for a stranger and still report the default branch, so a rule must name them.
var ciHosts = map[model.GitHost]struct {
	issuer                   string
	usualEvents, otherEvents []string
}{
	model.GitHub: {
		"https://token.actions.githubusercontent.com",
		[]string{"push", "schedule", "workflow_dispatch"},
		[]string{
			"pull_request", "pull_request_target", "pull_request_review", "merge_group", "workflow_run", "release", "deployment",
			"repository_dispatch", "issue_comment", "create", "delete", "registry_package",
		},
	},
	model.GitLab: {
		"https://gitlab.com",
		[]string{"push", "schedule", "web"},
		[]string{"merge_request_event", "api", "trigger", "pipeline", "parent_pipeline", "chat", "external_pull_request_event"},
	},
}

var ciRoles = []model.Role{model.Viewer, model.Proposer, model.Developer}

func (r *reader) readCIRules(rules []ciRule) {
	for i, typed := range rules {
		at := keyPath{"ci", i}
		r.refuseBlanks(at)
		rule := model.CIRule{Name: typed.Name}
		if !model.IsTeamName(rule.Name) {
			r.refuse(at.in("name"), "is required. It %s", model.TeamNameRule)
		} else if slices.ContainsFunc(r.Access.CIRules, func(other model.CIRule) bool { return other.Name == rule.Name }) {
			r.refuse(at.in("name"), "is taken: there is already a rule named %s", rule.Name)
		}
		r.readCIIssuer(at, typed, &rule)
		r.readCIMatch(at.in("match"), typed.Match, &rule)
		r.readCIRights(at, typed, &rule)
		r.Access.CIRules = append(r.Access.CIRules, rule)
	}
}

func (r *reader) readCIIssuer(at keyPath, typed ciRule, rule *model.CIRule) {
	rule.Host = model.GitHost(strings.ToLower(strings.TrimSpace(typed.Host)))
	host, isKnown := ciHosts[rule.Host]
	rule.Issuer = cmp.Or(strings.TrimRight(strings.TrimSpace(typed.Issuer), "/"), host.issuer)
	isOtherHosts := func(other model.CIRule) bool { return other.Issuer == rule.Issuer && other.Host != rule.Host }
	switch address, err := url.Parse(rule.Issuer); {
	case !isKnown:
		r.refuse(at.in("host"), "must be github or gitlab")
	case err != nil || address.Host == "" || (address.Scheme != "https" && !loopback.URL(rule.Issuer)):
		r.refuse(at.in("issuer"), "takes an https address, as in %s", host.issuer)
	case slices.ContainsFunc(r.Access.CIRules, isOtherHosts):
		r.refuse(at.in("host"), "differs from that of an earlier rule with the same issuer")
	}
}

func (r *reader) readCIMatch(at keyPath, match ciMatch, rule *model.CIRule) {
	rule.RepositoryIDs = r.readSome(at.in("repositoryId"), match.RepositoryID, readNumericID)
	rule.OwnerIDs = r.readSome(at.in("ownerId"), match.OwnerID, readNumericID)
	if match.RepositoryID == nil && match.OwnerID == nil {
		r.refuse(at, "needs repositoryId or ownerId. Without one, any repository on that host could match")
	}
	rule.Refs = r.readSome(at.in("branch"), match.Branch, readBranch)
	rule.JobEnvironments = r.readSome(at.in("environment"), match.Environment, func(name string) (string, string) {
		if name == "" {
			return "", "takes the name of a job's environment"
		}
		return strings.ToLower(name), ""
	})
	host, isKnown := ciHosts[rule.Host]
	events := slices.Concat(host.usualEvents, host.otherEvents)
	rule.Events = r.readSome(at.in("event"), match.Event, func(event string) (string, string) {
		if isKnown && !slices.Contains(events, strings.ToLower(event)) {
			return "", "takes one of " + strings.Join(events, ", ")
		}
		return strings.ToLower(event), ""
	})
	if match.Event == nil {
		rule.Events = host.usualEvents
	}
	isPullRequests := func(ref string) bool { return strings.HasPrefix(ref, "refs/pull/") }
	if slices.Contains(rule.Events, "pull_request") && len(rule.Refs) > 0 && !slices.ContainsFunc(rule.Refs, isPullRequests) {
		r.refuse(at.in("branch"), "never matches the event pull_request, whose ref is refs/pull/NUMBER/merge. Give that event a rule of its own")
	}
}

func (r *reader) readCIRights(at keyPath, typed ciRule, rule *model.CIRule) {
	rule.Team = strings.TrimSpace(typed.Team)
	rule.Role = model.Role(strings.ToLower(strings.TrimSpace(typed.Role)))
	switch {
	case !slices.Contains(ciRoles, rule.Role):
		r.refuse(at.in("role"), "must be viewer, proposer or developer")
	case rule.Team == model.AllTeams && rule.Role != model.Viewer:
		r.refuse(at.in("team"), "can be * only for a viewer")
	case rule.Team != model.AllTeams && (!model.IsTeamName(rule.Team) || !r.Access.Members.Allows(rule.Team)):
		r.refuse(at.in("team"), "must be a team of this file, or default")
	}
	rule.Envs = r.readSome(at.in("environments"), typed.Environments, func(name string) (string, string) {
		if !slices.ContainsFunc(r.Environments, func(env model.Environment) bool { return env.Name == name }) {
			return "", "takes the name of one of Stoker's environments"
		}
		return name, ""
	})
}

// readSome is readList for a list that lifts a limit if it is left out. An empty one would do the same, and is refused.
func (r *reader) readSome(at keyPath, typed []string, read func(string) (word, fault string)) []string {
	if typed != nil && len(typed) == 0 {
		r.refuse(at, "is empty; name some, or leave it out")
	}
	return r.readList(at, typed, read)
}

func readNumericID(typed string) (id, fault string) {
	if typed == "" || strings.Trim(typed, "0123456789") != "" {
		return "", "takes a number, since a name can pass to someone else"
	}
	return typed, ""
}

// readBranch returns a pattern for a full ref, so that a tag with a branch's name does not match.
func readBranch(typed string) (pattern, fault string) {
	if _, err := path.Match(typed, ""); err != nil || typed == "" {
		return "", "takes a branch, a pattern such as release/*, or a full ref such as refs/tags/v*"
	}
	if strings.HasPrefix(typed, "refs/") {
		return typed, ""
	}
	return "refs/heads/" + typed, ""
}
