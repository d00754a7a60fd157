package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/stoker/stoker/internal/model"
)

// Webhook is where a route posts.
type Webhook struct {
	// URL may hold a secret, so it is never shown.
	URL string
	// SecretVariable names the variable that has the signing secret.
	SecretVariable string
}

type notification struct {
	Name           string   `yaml:"name" doc:"Names the route in the portal and the metrics. The default is the channel, or the webhook's host."`
	Teams          []string `yaml:"teams" doc:"Only for these teams. The default is all."`
	Environments   []string `yaml:"environments" doc:"Only for these environments. The default is all."`
	Events         []string `yaml:"events" doc:"Only these events. The default is all."`
	Slack          string   `yaml:"slack" doc:"A channel's name in quotes, or its id, which outlasts a new name."`
	Webhook        string   `yaml:"webhook" doc:"In place of slack: an address to post to."`
	SecretVariable string   `yaml:"secretVariable" doc:"The environment variable with the webhook's signing secret. It must be set when Stoker starts."`
	Secret         string   `yaml:"secret" doc:"-"`
}

const maxRoutes = 1000

var (
	channelID       = regexp.MustCompile(`^(?:https://[\w.-]+/archives/)?([CG][A-Z0-9]{8,20})/?$`)
	channelName     = regexp.MustCompile(`^[\pL\pM\pN_-]+$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	routePattern    = regexp.MustCompile(`^[#\pL\pM\pN_.:\[\] -]+$`)
)

func (r *reader) readNotifications(all []notification) {
	if len(all) > maxRoutes {
		r.refuse(keyPath{"notifications"}, "may have %d entries", maxRoutes)
		return
	}
	var envs []string
	for _, env := range r.Environments {
		envs = append(envs, env.Name)
	}
	for i, n := range all {
		at := keyPath{"notifications", i}
		before := len(r.faults)
		if r.refuseBlankChannel(at.in("slack")) {
			continue
		}
		r.refuseBlanks(at)
		route := model.Route{
			Teams: r.readChoices(at.in("teams"), n.Teams, r.knownTeams(n.Teams)),
			Envs:  r.readChoices(at.in("environments"), n.Environments, envs),
		}
		for _, kind := range r.readChoices(at.in("events"), n.Events, noticeNames()) {
			route.Types = append(route.Types, model.NoticeType(kind))
		}
		var hook Webhook
		switch {
		case (n.Slack == "") == (n.Webhook == ""):
			r.refuse(at, "needs either slack or webhook")
		case n.Slack != "":
			route.Slack = r.readChannel(at, n)
			route.Name = route.Slack
		default:
			hook, route.Name = r.readWebhook(at, n)
		}
		route.Name = cmp.Or(norm.NFC.String(strings.TrimSpace(n.Name)), route.Name)
		switch {
		case len(r.faults) > before:
		case !routePattern.MatchString(route.Name) || utf8.RuneCountInString(route.Name) > 100:
			r.refuse(at.in("name"), "holds up to 100 letters, digits, spaces, dots and hyphens")
		case slices.ContainsFunc(r.Routes, func(other model.Route) bool { return other.Name == route.Name }):
			r.refuse(at.in("name"), "must tell it from the other entry for %s", route.Name)
		default:
			r.Routes = append(r.Routes, route)
			if hook.URL != "" {
				r.Webhooks[route.Name] = hook
			}
		}
	}
}

func (r *reader) refuseBlankChannel(at keyPath) bool {
	node, _, found := at.find(&r.document)
	blank := found && node.Tag == "!!null"
	if blank {
		r.refuse(at, `has no value; put a channel's name in quotes, as in "#gpus", since # begins a comment`)
	}
	return blank
}

// knownTeams returns the teams that a route may name. If the file defines no teams, any valid team name is accepted.
func (r *reader) knownTeams(typed []string) []string {
	known := append([]string{model.DefaultTeam}, r.Access.Members.Teams...)
	for _, name := range typed {
		name = strings.ToLower(strings.TrimSpace(name))
		if len(r.Access.Members.Teams) == 0 && model.IsTeamName(name) {
			known = append(known, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(known)))
}

func noticeNames() (names []string) {
	for _, kind := range model.NoticeTypes {
		names = append(names, string(kind))
	}
	return names
}

var wordBreaks = strings.NewReplacer(".", "", "_", "", "-", "", " ", "")

// readChoices reads a list whose items must be among known. An empty list is refused, since it could mean none or all.
func (r *reader) readChoices(at keyPath, typed, known []string) []string {
	if typed != nil && len(typed) == 0 {
		r.refuse(at, "is empty; name some, or leave it out for all")
	}
	return r.readList(at, typed, func(text string) (word, fault string) {
		for _, fold := range []func(string) string{strings.TrimSpace, wordBreaks.Replace} {
			if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(fold(name), fold(text)) }); i >= 0 {
				return known[i], ""
			}
		}
		if len(known) == 0 {
			return "", "is not defined, nor is any other"
		}
		return "", "must be one of " + strings.Join(known, ", ")
	})
}

func (r *reader) readChannel(at keyPath, n notification) string {
	if n.SecretVariable != "" || n.Secret != "" {
		r.refuse(at, "has a secret, which goes with a webhook")
	}
	typed := strings.TrimSpace(n.Slack)
	if id := channelID.FindStringSubmatch(typed); id != nil {
		return id[1]
	}
	name := norm.NFC.String(strings.ToLower(strings.TrimPrefix(typed, "#")))
	if !channelName.MatchString(name) {
		r.refuse(at.in("slack"), `takes a channel's id, as in C0123456789, or its name, as in "#gpus"`)
	}
	return "#" + name
}

func (r *reader) readWebhook(at keyPath, n notification) (hook Webhook, host string) {
	hook = Webhook{URL: strings.TrimSpace(n.Webhook), SecretVariable: strings.Trim(n.SecretVariable, "${} ")}
	if address, err := url.Parse(hook.URL); err != nil || address.Hostname() == "" ||
		(address.Scheme != "https" && address.Scheme != "http") {
		r.refuse(at.in("webhook"), "takes an address, as in https://hooks.example.com/stoker")
	} else {
		host = strings.ToLower(address.Hostname())
	}
	if n.Secret != "" || strings.HasPrefix(hook.SecretVariable, "whsec_") {
		r.refuse(at, "has a secret, which does not belong in a file; put it in a variable, and name that in secretVariable")
	} else if !variablePattern.MatchString(hook.SecretVariable) {
		r.refuse(at.in("secretVariable"), "must name the variable that has the signing secret, as in STOKER_HOOK_SECRET")
	}
	return hook, host
}
