package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/httputil/loopback"
	"github.com/stoker/stoker/internal/model"
)

// ClientSecretVariable has the secret of Stoker's client at the identity provider.
const ClientSecretVariable = "STOKER_OIDC_CLIENT_SECRET" //nolint:gosec // It is only the name.

type signIn struct {
	Issuer          string   `yaml:"issuer" doc:"The provider's address, as in https://accounts.google.com, https://acme.okta.com or https://HOST/realms/REALM."`
	ClientID        string   `yaml:"clientId" doc:"The id of Stoker's client there. Its secret goes in STOKER_OIDC_CLIENT_SECRET."`
	ClientSecret    string   `yaml:"clientSecret" doc:"-"`
	Domains         []string `yaml:"domains" doc:"Only addresses in these domains may sign in. The default is any."`
	Scopes          []string `yaml:"scopes" doc:"Scopes to ask for beside openid and email. Okta needs groups."`
	GroupsClaim     string   `yaml:"groupsClaim" doc:"The claim with the groups, read from the ID token or else from UserInfo. The default is groups."`
	SessionLifetime string   `yaml:"sessionLifetime" doc:"How long a sign-in lasts, from 5m to 30d. The default is 12h."`
}

type team struct {
	Viewers    []string `yaml:"viewers" doc:"Members who may read the team's stacks."`
	Developers []string `yaml:"developers" doc:"Members who may change them."`
	Approvers  []string `yaml:"approvers" doc:"Members who may also approve runs, and manage the team's tokens."`
}

type rateLimits struct {
	SignInsPerMinute  *int `yaml:"signInsPerMinute" doc:"Steps of a sign-in, and exchanges of CI jobs' tokens, for each address. The default is 120."`
	RequestsPerMinute *int `yaml:"requestsPerMinute" doc:"API requests for each token. The default is 12,000."`
}

var domainPattern = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+$`)

func readDomain(typed string) (domain, fault string) {
	domain = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "@"))
	if !domainPattern.MatchString(domain) {
		fault = "takes a whole domain, as in example.com"
	}
	return domain, fault
}

func (r *reader) readAccess(f file) {
	r.refuseBlanks(keyPath{"signIn"})
	if f.SignIn != nil {
		r.readSignIn(keyPath{"signIn"}, *f.SignIn)
	}
	r.grant(keyPath{"admins"}, f.Admins, "", model.Admin)
	r.grant(keyPath{"viewers"}, f.Viewers, model.AllTeams, model.Viewer)
	r.Access.Members.Teams = sortedKeys(f.Teams)
	for _, name := range r.Access.Members.Teams {
		at := keyPath{"teams", name}
		team := f.Teams[name]
		if !model.IsTeamName(name) {
			r.refuse(at, "is no name for a team, which %s", model.TeamNameRule)
		}
		r.grant(at.in("viewers"), team.Viewers, name, model.Viewer)
		r.grant(at.in("developers"), team.Developers, name, model.Developer)
		r.grant(at.in("approvers"), team.Approvers, name, model.Approver)
	}
	usesGroups := slices.ContainsFunc(r.Access.Members.Grants, func(g model.Grant) bool {
		return strings.HasPrefix(string(g.Member), model.GroupPrefix)
	})
	if oidc := r.Access.OIDC; oidc != nil && usesGroups {
		oidc.GroupsClaim = cmp.Or(strings.TrimSpace(f.SignIn.GroupsClaim), "groups")
	}
	r.Access.SignInsPerMinute = r.rateLimit(keyPath{"rateLimits", "signInsPerMinute"}, f.RateLimits.SignInsPerMinute)
	r.Access.RequestsPerMinute = r.rateLimit(keyPath{"rateLimits", "requestsPerMinute"}, f.RateLimits.RequestsPerMinute)
}

func (r *reader) rateLimit(at keyPath, given *int) int {
	if given == nil {
		return 0
	}
	if *given < 1 {
		r.refuse(at, "must be 1 or more")
	}
	return *given
}

func (r *reader) readSignIn(at keyPath, s signIn) {
	oidc := &auth.OIDC{
		Issuer: strings.TrimSpace(s.Issuer), ClientID: strings.TrimSpace(s.ClientID),
		Domains: r.readList(at.in("domains"), s.Domains, readDomain),
	}
	if strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(oidc.Issuer), "/"), "https://") == "accounts.google.com" {
		oidc.Issuer = auth.GoogleIssuer
	}
	var entraFault string
	oidc.Issuer, oidc.EntraTenant, entraFault = readEntraIssuer(oidc.Issuer)
	switch address, err := url.Parse(oidc.Issuer); {
	case entraFault != "":
		r.refuse(at.in("issuer"), "%s", entraFault)
	case err != nil || address.Host == "" || (address.Scheme != "https" && !loopback.URL(oidc.Issuer)):
		r.refuse(at.in("issuer"), "takes an https address, as in %s", auth.GoogleIssuer)
	case strings.Contains(address.Path, "/.well-known/"):
		r.refuse(at.in("issuer"), "ends before /.well-known/")
	}
	if oidc.ClientID == "" {
		r.refuse(at.in("clientId"), "is required")
	}
	if s.ClientSecret != "" {
		r.refuse(at.in("clientSecret"), "does not belong in a file; give it in %s", ClientSecretVariable)
	}
	if s.Domains != nil && len(s.Domains) == 0 {
		r.refuse(at.in("domains"), "is empty; name some, or leave it out to allow any")
	}
	oidc.Scopes = slices.DeleteFunc(strings.Fields(strings.Join(s.Scopes, " ")), func(scope string) bool {
		return scope == "openid" || scope == "email"
	})
	r.Access.OIDC = oidc
	r.Access.SessionLifetime = r.duration(at.in("sessionLifetime"), s.SessionLifetime, 5*time.Minute, 30*24*time.Hour, "5m to 30d")
}

func (r *reader) grant(at keyPath, members []string, team string, role model.Role) {
	for _, member := range r.readList(at, members, r.readMember) {
		r.Access.Members.Grants = append(r.Access.Members.Grants, model.Grant{Member: model.Member(member), Team: team, Role: role})
	}
}

func (r *reader) readMember(typed string) (member, fault string) {
	oidc := cmp.Or(r.Access.OIDC, &auth.OIDC{})
	sort, name, hasSort := strings.Cut(typed, ":")
	sort = strings.ToLower(strings.TrimSpace(sort)) + ":"
	name = strings.TrimSpace(name)
	if !hasSort {
		sort, name = "user:", typed
	}
	email, isEmail := model.ParseEmail(name)
	domain := model.DomainOf(email)
	id, isGUID := model.ParseGUID(name)
	isEntraID := isGUID && oidc.EntraTenant != ""
	switch {
	case sort == model.RolePrefix || sort == model.IDPrefix:
		return readEntraMember(oidc.EntraTenant, sort, name)
	case sort == model.GroupPrefix && isEntraID:
		return string(model.GroupMember(id)), ""
	case sort == "user:" && isEntraID:
		return "", "is an object id; write id:" + id + " for a person, or group:" + id + " for a group"
	case sort == model.GroupPrefix && oidc.Issuer == auth.GoogleIssuer:
		return "", "names a group, and Google's tokens carry none; list the addresses"
	case sort == model.GroupPrefix && name != "":
		return string(model.GroupMember(name)), ""
	case sort == model.DomainPrefix:
		domain, fault = readDomain(name)
		member = model.DomainPrefix + domain
	case sort == "user:" && isEmail:
		member = email
	case oidc.EntraTenant != "":
		return "", "takes an email address, group:OBJECT_ID, role:VALUE, id:OBJECT_ID or domain:NAME"
	default:
		return "", "takes an email address, group:NAME or domain:NAME"
	}
	if fault == "" && len(oidc.Domains) > 0 && !slices.Contains(oidc.Domains, domain) {
		fault = "could never sign in, since its domain is not in signIn.domains"
	}
	return member, fault
}
