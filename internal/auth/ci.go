package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/golang-jwt/jwt/v5"

	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// A CI job's token lasts as long as its ID token, within these bounds. GitHub's ID token lasts for minutes, and a job
// can ask for another. GitLab's lasts as long as the job may, and is the only one that the job gets.
const (
	shortestCIToken = time.Hour
	longestCIToken  = 12 * time.Hour
)

// ciIssuer is a CI system that some rule trusts. Its provider is set once it has checked a token.
type ciIssuer struct {
	host     model.GitHost
	provider atomic.Pointer[oidc.Provider]
}

func ciIssuersOf(rules []model.CIRule) map[string]*ciIssuer {
	issuers := map[string]*ciIssuer{}
	for _, rule := range rules {
		issuers[rule.Issuer] = &ciIssuer{host: rule.Host}
	}
	return issuers
}

func refuseIDToken(format string, args ...any) error {
	return model.Errorf(model.Unauthenticated, format, args...)
}

// Exchange trades a CI job's ID token for an API token, once. The job gets the rights of the first rule that it
// matches. If ruleName is set, only that rule counts.
func (a *Authenticator) Exchange(ctx context.Context, idToken, ruleName string) (token model.Token, secret string, err error) {
	current := a.settings()
	verified, host, err := a.verifyIDToken(ctx, current, strings.TrimSpace(idToken))
	if err != nil { // It may be anybody's text, so it stays out of the audit log.
		return token, "", err
	}
	var claimed claims
	if err := verified.Claims(&claimed); err != nil {
		return token, "", err
	}
	job := jobOf(host, claimed)
	now := a.config.Clock()
	secret = model.TokenPrefix + keys.NewSecret()
	token = model.Token{
		ID: model.NewID(), Name: job.Repository + " " + job.Job, Hash: a.config.Key.Fingerprint(secret),
		Owner: model.OwnedByCI, CIJob: &job, Maker: "ci:" + job.Repository,
		CreatedAt: now, ExpiresAt: now.Add(min(max(verified.Expiry.Sub(now), shortestCIToken), longestCIToken)),
	}
	at := slices.IndexFunc(current.CIRules, func(r model.CIRule) bool { return r.Matches(job) && cmp.Or(ruleName, r.Name) == r.Name })
	refusal := a.checkClaims(verified, claimed, job)
	if refusal == nil && at < 0 {
		refusal = model.Errorf(model.Forbidden, "No rule %sunder ci in Stoker's config file is for %s.", namedRule(ruleName), job)
	}
	if at >= 0 {
		token = underRule(token, current.CIRules[at])
		job.Rule = current.CIRules[at].Name
	}
	err = a.store.InTx(ctx, func(tx *store.Tx) (err error) {
		if refusal == nil {
			refusal, err = useOnce(ctx, tx, verified, claimed.text("jti"), now)
		}
		if err == nil && refusal == nil {
			err = tx.InsertToken(ctx, token)
		}
		if err != nil {
			return err
		}
		return tx.Audit(ctx, exchangeEntry(token, refusal), now)
	})
	if err := cmp.Or(err, refusal); err != nil {
		return model.Token{}, "", err
	}
	return token, secret, nil
}

func namedRule(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("named %.63q ", name)
}

// verifyIDToken checks the issuer, the signature and the times. Only an issuer that a rule names is ever called.
func (a *Authenticator) verifyIDToken(ctx context.Context, current *inForce, text string) (*oidc.IDToken, model.GitHost, error) {
	var unverified jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(text, &unverified); err != nil {
		return nil, "", refuseIDToken("That is not an OpenID Connect ID token.")
	}
	issuer := current.ciIssuers[unverified.Issuer]
	if issuer == nil {
		return nil, "", refuseIDToken("No rule under ci in Stoker's config file trusts the issuer %.200q.", unverified.Issuer)
	}
	provider := issuer.provider.Load()
	if provider == nil {
		var err error
		provider, err = oidc.NewProvider(withHTTPTimeout(ctx), unverified.Issuer)
		if err != nil {
			return nil, "", providerError(ctx, "of that CI system could not be reached", err)
		}
	}
	verified, err := provider.Verifier(&oidc.Config{SkipClientIDCheck: true, Now: a.config.Clock}).Verify(ctx, text)
	if err != nil && strings.Contains(err.Error(), "fetching keys") { // The library has no type for this error.
		return nil, "", providerError(ctx, "of that CI system did not give its keys", err)
	}
	// A provider is kept only now, since for a moment after a failed fetch it gives that failure to the next caller too.
	issuer.provider.Store(provider)
	_, isExpired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case err == nil:
		return verified, issuer.host, nil
	case isExpired:
		return nil, "", refuseIDToken("That ID token has expired.")
	default:
		return nil, "", refuseIDToken("That ID token is not signed by its issuer, or is not valid yet.")
	}
}

// checkClaims refuses a token that is genuine, and that no rule may let in.
func (a *Authenticator) checkClaims(verified *oidc.IDToken, claimed claims, job model.CIJob) error {
	runsIn := claimed.text("job_project_id")
	switch {
	case !slices.Equal(verified.Audience, []string{a.config.URL}): // Whoever else is in the audience could bring it here.
		return refuseIDToken("That ID token's audience must be %s, and nothing else.", a.config.URL)
	case claimed.text("jti") == "" || job.RepositoryID == "" || job.OwnerID == "":
		return refuseIDToken("That ID token lacks its own id, or that of its repository or the owner. Check the rule's host.")
	case runsIn != "" && runsIn != job.RepositoryID: // GitLab's other claims then describe the merge request's source.
		return model.Errorf(model.Forbidden, "That job runs a merge request from a fork.")
	default:
		return nil
	}
}

// jobOf does not read the claim sub, whose form differs from one repository to the next.
func jobOf(host model.GitHost, c claims) model.CIJob {
	if host == model.GitLab {
		return model.CIJob{
			Issuer: c.text("iss"), Repository: c.text("project_path"), RepositoryID: c.text("project_id"), OwnerID: c.text("namespace_id"),
			Ref: c.text("ref_path"), Event: c.text("pipeline_source"), Environment: c.text("environment"),
			Job: "job " + c.text("job_id"), Workflow: c.text("ci_config_ref_uri"), User: c.text("user_login"),
		}
	}
	return model.CIJob{
		Issuer: c.text("iss"), Repository: c.text("repository"), RepositoryID: c.text("repository_id"), OwnerID: c.text("repository_owner_id"),
		Ref: c.text("ref"), Event: c.text("event_name"), Environment: c.text("environment"),
		Job: "run " + c.text("run_id"), Workflow: c.text("job_workflow_ref"), User: c.text("actor"),
	}
}

// useOnce refuses an ID token that any replica has exchanged before.
func useOnce(ctx context.Context, tx *store.Tx, verified *oidc.IDToken, id string, now time.Time) (refusal, err error) {
	const clocksDifferBy = 10 * time.Minute
	first, err := tx.MarkOnce(ctx, "idToken "+verified.Issuer+" "+id, "ci", now, verified.Expiry.Add(clocksDifferBy))
	if first != "" {
		return refuseIDToken("That ID token has been exchanged before. Each works once."), err
	}
	return nil, err
}

func exchangeEntry(token model.Token, refusal error) model.Entry {
	job := token.CIJob
	entry := model.Entry{
		Actor: token.ActorName(), Person: token.Maker, Via: model.ViaAPI, Action: model.ActExchangeToken, Result: model.Succeeded, Team: token.Team,
		Detail: fmt.Sprintf("As %s by the rule %s, for %s. %s started it, from %s.", token.Role, job.Rule, job, job.User, job.Workflow),
	}
	if refusal != nil {
		entry.Actor = token.Name
		entry.Result = model.Refused
		entry.Detail = refusal.Error()
	}
	return entry
}

func underRule(token model.Token, rule model.CIRule) model.Token {
	token.Role = rule.Role
	token.Team = rule.Team
	token.Envs = rule.Envs
	return token
}

// actorOfCIJob goes by the rule as it is now, so that a change of the config file applies to running jobs too.
func (a *Authenticator) actorOfCIJob(token model.Token) (model.Actor, error) {
	for _, rule := range a.settings().CIRules {
		if rule.Name == token.CIJob.Rule && rule.Matches(*token.CIJob) {
			return underRule(token, rule).Actor(model.System), nil
		}
	}
	return model.Actor{}, model.Errorf(model.Unauthenticated, "The rule %s no longer lets this job in.", token.CIJob.Rule)
}
