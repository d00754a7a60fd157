package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/programs/spec"
)

type findInput struct {
	Search        string `json:"search,omitempty" jsonschema:"A part of env/name."`
	Team          string `json:"team,omitempty"`
	NeedAttention bool   `json:"needAttention,omitempty" jsonschema:"Only stacks that have failed, drifted, are idle or will soon expire."`
	Limit         int    `json:"limit,omitempty" jsonschema:"25 by default, and 100 at most."`
	After         string `json:"after,omitempty" jsonschema:"The next of the previous page."`
}

type foundStacks struct {
	Stacks       []stackLine `json:"stacks"`
	Next         string      `json:"next,omitempty" jsonschema:"Set if there are more."`
	Environments []string    `json:"environments" jsonschema:"Those that you may use."`
}

type stackLine struct {
	Stack          string   `json:"stack" jsonschema:"env/name"`
	Kind           string   `json:"kind"`
	Team           string   `json:"team"`
	State          string   `json:"state"`
	CostNow        *price   `json:"costNow,omitempty" jsonschema:"Of what runs now. Left out if that is not known."`
	GPUUtilization *float64 `json:"gpuUtilization,omitempty" jsonschema:"From 0 to 1. Left out if it is not known."`
	NeedsAttention bool     `json:"needsAttention"`
}

func lineOf(s inventory.Stack) stackLine {
	line := stackLine{
		Stack: s.Ref(), Kind: string(s.Spec.Kind), Team: s.Team, State: string(s.Summary.State),
		GPUUtilization: s.GPUUse, NeedsAttention: s.NeedsAttention(),
	}
	if s.Summary.State != words.StateUnknown {
		line.CostNow = priceOf(&s.LiveCost)
	}
	return line
}

type stackInput struct {
	Stack string `json:"stack" jsonschema:"env/name, as find_stacks gives it."`
}

type explanation struct {
	stackLine
	URL            string    `json:"url" jsonschema:"Its page in the portal."`
	ServiceURL     string    `json:"serviceUrl,omitempty"`
	Observed       []string  `json:"observed" jsonschema:"What Google last said, beside what is desired where that differs."`
	Notes          []string  `json:"notes" jsonschema:"Whatever else bears on it, in sentences."`
	Version        int       `json:"version" jsonschema:"The latest."`
	AppliedVersion int       `json:"appliedVersion" jsonschema:"The deployed one, or 0."`
	Spec           string    `json:"spec" jsonschema:"The latest version, as YAML. Credentials are masked, and a spec with a mask in it is refused."`
	Runs           []runLine `json:"runs" jsonschema:"The newest five."`
}

type runLine struct {
	ID     string    `json:"id"`
	Title  string    `json:"title"`
	Status string    `json:"status"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Error  string    `json:"error,omitempty"`
}

type templatesInput struct {
	Name string `json:"name,omitempty" jsonschema:"Get only this one, with its spec."`
}

type foundTemplates struct {
	Templates []template `json:"templates" jsonschema:"Up to 100."`
}

type template struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Spec    string `json:"spec,omitempty" jsonschema:"YAML, in which the image and other names must be filled in."`
}

type priceInput struct {
	Spec string `json:"spec" jsonschema:"YAML or JSON. list_templates has examples to start from."`
	Env  string `json:"env,omitempty" jsonschema:"Also hold it to this environment's policy and quotas."`
	Team string `json:"team,omitempty" jsonschema:"With env: the team that would own a new stack."`
}

type pricedSpec struct {
	Cost              *price   `json:"cost,omitempty"`
	Warnings          []string `json:"warnings"`
	WouldNeedApproval []string `json:"wouldNeedApproval,omitempty" jsonschema:"The policy's reasons. Whatever a proposer asks for needs approval too."`
}

func (t *tools) addReading() {
	add(t, &mcp.Tool{
		Name: "find_stacks", Title: "Find stacks", Annotations: readsOnly,
		Description: "List the stacks that you may see, with their state and what they cost now. Start here.",
	}, t.find)
	add(t, &mcp.Tool{
		Name: "explain_stack", Title: "Explain a stack", Annotations: readsOnly,
		Description: "Say what one stack runs, what is wrong with it, and what its last runs did. It also returns the spec, to edit for preview_spec.",
	}, t.explain)
	add(t, &mcp.Tool{
		Name: "list_templates", Title: "List templates", Annotations: readsOnly,
		Description: "List the specs that a new stack can start from. Give a name to get that template's YAML.",
	}, t.templates)
	add(t, &mcp.Tool{
		Name: "price_spec", Title: "Check and price a spec", Annotations: readsOnly,
		Description: "Check a spec, and estimate its cost. It is instant, saves nothing, and reports every fault at once. Use it before preview_spec.",
	}, t.price)
}

func (t *tools) find(ctx context.Context, actor model.Actor, in findInput) (found foundStacks, err error) {
	page, listErr := t.fleet.Stacks.List(ctx, actor, inventory.Query{
		Search: in.Search, Team: in.Team, NeedAttention: in.NeedAttention, After: in.After, Limit: limitOf(in.Limit, 25, 100),
	})
	choices, choicesErr := t.fleet.Specs.Choices(actor)
	found = foundStacks{Stacks: []stackLine{}, Next: page.Next}
	for _, stack := range page.Items {
		found.Stacks = append(found.Stacks, lineOf(stack))
	}
	for _, env := range choices.Environments {
		found.Environments = append(found.Environments, env.Name)
	}
	return found, cmp.Or(listErr, choicesErr)
}

func (t *tools) explain(ctx context.Context, actor model.Actor, in stackInput) (e explanation, err error) {
	stack, err := t.fleet.Stacks.Find(ctx, actor, in.Stack)
	if err != nil {
		return e, err
	}
	e = explanation{
		stackLine: lineOf(stack), URL: t.url + words.StackPath(stack.Env, stack.Name), ServiceURL: stack.Outputs["url"],
		Notes: shortList(notesOn(stack)), Version: stack.Version, AppliedVersion: stack.AppliedVersion,
	}
	for _, fact := range stack.Summary.Facts {
		e.Observed = append(e.Observed, short(fact.Name+": "+fact.String()))
	}
	e.Spec, err = stack.Spec.YAML()
	if err != nil {
		return e, err
	}
	if len(e.Spec) > maxResultBytes/2 { // A part of it could be deployed as the whole.
		e.Spec = ""
		e.Notes = append(e.Notes, "Its spec is too large to show here.")
	}
	runs, err := t.fleet.RunLog.List(ctx, actor, stack.Env, stack.Name, "", 5)
	for _, run := range runs.Items {
		e.Runs = append(e.Runs, runLine{
			ID: run.ID, Title: runtype.Title(run), Status: string(run.Status), By: run.Author(), At: run.CreatedAt, Error: errorText(run.Error),
		})
	}
	return e, err
}

func errorText(e *model.RunError) string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.Code + ": " + short(e.Message) + " " + short(e.Cause) + " " + e.Fix)
}

func notesOn(s inventory.Stack) []string {
	notes := slices.Concat(s.Summary.Warnings, s.Identity.OutOfDateReasons())
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if trouble := s.Drift.Trouble; trouble != nil {
		add("Google reports %s: %s", trouble.Problem, trouble.Message)
	}
	if s.Drift.Status().IsFinding() {
		add("Its drift status is %s. list_drift has the details.", s.Drift.Status())
	}
	if trouble := s.BacklogTrouble(); trouble != nil {
		add("%s", trouble.Message)
	}
	if s.Idle != nil {
		add("%s", words.IdleHeadline(s.Ref(), *s.Idle))
	}
	if s.Override != nil {
		add("Its count is %d until %s.", s.Override.Instances, s.Override.Until.Format(time.RFC3339))
	}
	if s.Hold != nil {
		add("%s has put its automation on hold. %s", s.Hold.By, s.Hold.Reason)
	}
	if s.Expiry != nil {
		add("Stoker will %s it at %s.", s.Expiry.Action, s.Expiry.At.Format(time.RFC3339))
	}
	if s.Pin != nil {
		add("The earlier revision %s has %d%% of its work.", s.Pin.Revision, 100-s.Pin.Percent)
	}
	if s.Git != nil {
		add("It is deployed from %s, which will overwrite any change made here. Prefer a pull request.", s.Git.FileURL())
	}
	return notes
}

func (t *tools) templates(_ context.Context, actor model.Actor, in templatesInput) (found foundTemplates, err error) {
	choices, err := t.fleet.Specs.Choices(actor)
	if err != nil {
		return found, err
	}
	if in.Name != "" {
		one, err := choices.Template(in.Name)
		return foundTemplates{[]template{{one.Name, short(one.Title + ": " + one.Summary), spec.MaskCredentials(one.Text)}}}, err
	}
	for _, one := range choices.Templates[:min(len(choices.Templates), 100)] {
		found.Templates = append(found.Templates, template{Name: one.Name, Summary: short(one.Title + ": " + one.Summary)})
	}
	return found, nil
}

func (t *tools) price(ctx context.Context, actor model.Actor, in priceInput) (pricedSpec, error) {
	checked, err := t.fleet.Specs.Check(ctx, actor, specs.SaveRequest{Env: in.Env, Team: in.Team, Source: spec.Source{Text: []byte(in.Spec)}})
	return pricedSpec{priceOf(&checked.Cost), shortList(model.FaultTexts(checked.Warnings)), checked.Approval}, err
}
