// Package specs checks, saves and exports the specs of stacks. Saving makes a new version and deploys nothing, so a quota
// or a budget only warns here. A spec that breaks a rule of the policy is refused.
//
// A save also registers the name of the spec's resource at Google. No two stacks may name the same one, and a stack
// can change its resource's name or region only while no run or repair is pending.
package specs

import (
	"context"
	"errors"
	"slices"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/convert"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/internal/workload/templates"
	"github.com/stoker/stoker/programs/spec"
)

// Service is what people can do with specs.
type Service struct{ db *txn.DB }

// New returns the service.
func New(db *txn.DB) *Service { return &Service{db} }

// Checked is a spec that has passed its checks.
type Checked struct {
	Spec     spec.Spec
	Warnings []spec.Fault
	Cost     cost.Estimate
	// Approval lists why deploying the spec would need one. Validate does not set it.
	Approval []string
	// Access says what a deployment would change in the workload's access. Validate does not set it.
	Access []string
	// Headroom says what other workloads leave of Google's quota, if that is known. Validate does not set it.
	Headroom string
	// Excess is the limit that a deployment would pass, which is among the warnings too. Validate does not set it.
	Excess *model.Excess
}

// Validate checks and prices a spec by itself, with no policy.
func (s *Service) Validate(actor model.Actor, source spec.Source) (Checked, error) {
	if err := actor.RequireSignedIn(); err != nil {
		return Checked{}, err
	}
	catalog := s.db.Settings().Catalog
	parsed, report := spec.Parse(source, catalog)
	if len(report.Errors) > 0 {
		return Checked{}, model.SpecError(report)
	}
	return Checked{Spec: parsed, Warnings: report.Warnings, Cost: cost.Of(parsed, catalog)}, nil
}

// Check is Validate with the policy of the request's environment, if it names one. It saves nothing.
func (s *Service) Check(ctx context.Context, actor model.Actor, request SaveRequest) (Checked, error) {
	checked, err := s.Validate(actor, request.Source)
	if err != nil || request.Env == "" {
		return checked, err
	}
	stack, err := StackToSave(ctx, s.db.View(), actor, request, &model.Entry{Stack: checked.Spec.Name})
	if err != nil && actor.Admin && model.Refusal(err).Reason == model.ReasonTeamNeeded { // The other rules are still worth checking.
		checked.Warnings = append(checked.Warnings, spec.Fault{Message: "No team is named, so this is checked as team default's. A save needs a team."})
		request.Team = model.DefaultTeam
		stack, err = StackToSave(ctx, s.db.View(), actor, request, &model.Entry{Stack: checked.Spec.Name})
	}
	if err != nil {
		return checked, err
	}
	if err := checkPolicy(ctx, s.db.View(), actor, stack, &checked); err != nil {
		return checked, err
	}
	replacement, err := CheckResource(ctx, s.db.Store.Reads, actor, stack, checked.Spec)
	if model.Is(err, model.Internal) {
		return checked, err
	}
	if err != nil { // It may pass before the save, as a run in progress does.
		replacement = []spec.Fault{{Message: "A save would be refused now. " + err.Error()}}
	}
	checked.Warnings = append(replacement, checked.Warnings...)
	return checked, nil
}

// CheckForStack refuses a spec that the stack's policy would not deploy, and adds the policy's warnings. It may replace
// an image's tag with the digest that was approved for it.
func CheckForStack(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, checked *Checked) error {
	if err := checkPolicy(ctx, db, actor, stack, checked); err != nil {
		return err
	}
	return keepApprovedImages(ctx, db, actor, stack, checked)
}

// checkPolicy asks what the policy would say to a deployment of the spec.
func checkPolicy(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, checked *Checked) error {
	verdict, c, err := admission.JudgeDeployment(ctx, db, actor, stack, checked.Spec)
	if err != nil {
		return err
	}
	if len(verdict.Faults) > 0 {
		return model.SpecError(spec.Report{Errors: verdict.Faults}).Because(model.ErrorPolicy)
	}
	checked.Warnings = append(checked.Warnings, c.ReplacementWarnings()...)
	_, pending := c.Callees.Faults(checked.Spec)
	checked.Warnings = append(checked.Warnings, pending...)
	for _, team := range checked.Spec.CallerTeams {
		if !slices.Contains(db.Settings.Teams(), team) {
			checked.Warnings = append(checked.Warnings, spec.Fault{Path: "callerTeams", Message: "there is no team " + team})
		}
	}
	checked.Access = c.AccessChanges()
	checked.Excess = verdict.Excess
	if verdict.Excess != nil {
		checked.Warnings = append(checked.Warnings, spec.Fault{Message: model.ExcessWarning + verdict.Excess.Message()})
	}
	if verdict.Approval != nil {
		checked.Approval = verdict.Approval.Reasons
	}
	checked.Warnings = append(checked.Warnings, db.Settings.ProviderFaults(checked.Spec)...)
	headroom, warning, err := verdict.Headroom(checked.Spec)
	checked.Headroom = headroom
	if warning != "" {
		checked.Warnings = append(checked.Warnings, spec.Fault{Path: "region", Message: warning})
	}
	return err
}

// Convert turns Cloud Run's YAML or gcloud's commands into at least one spec, and saves nothing. region is for the
// workloads to which the text gives none, and may be empty.
func (s *Service) Convert(actor model.Actor, text []byte, region string) ([]convert.Result, error) {
	if err := actor.RequireSignedIn(); err != nil {
		return nil, err
	}
	results, err := convert.Read(text, s.db.Settings().Catalog, region)
	if unreadable, ok := errors.AsType[*convert.Unreadable](err); ok {
		return nil, model.Errorf(model.Invalid, "%v", unreadable).At("")
	}
	return results, err
}

// Choices is what an actor can choose from for a new stack.
type Choices struct {
	Environments []model.Environment
	Catalog      *spec.Catalog
	Templates    []templates.Template
	// Teams are those for which the actor may make a stack. It is empty if an admin may name any.
	Teams []string
	// AllTeams has every configured team, for an actor who sees them all.
	AllTeams []string
}

// Choices returns the actor's environments and teams, with the regions, GPUs and templates.
func (s *Service) Choices(actor model.Actor) (Choices, error) {
	if err := actor.RequireSignedIn(); err != nil {
		return Choices{}, err
	}
	config := s.db.Settings()
	choices := Choices{config.EnvironmentsOf(actor), config.Catalog, config.Templates, actor.TeamsAs(model.Proposer), nil}
	if actor.SeesAllTeams() {
		choices.AllTeams = config.Teams()
	}
	if actor.Admin {
		choices.Teams = config.Teams()
	}
	return choices, nil
}

// Template finds one of the templates.
func (c Choices) Template(name string) (templates.Template, error) {
	if at := slices.IndexFunc(c.Templates, func(t templates.Template) bool { return t.Name == name }); at >= 0 {
		return c.Templates[at], nil
	}
	return templates.Template{}, model.Errorf(model.NotFound, "There is no such template.")
}
