package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

type adoptCommand struct {
	Stacks       []string    `arg:"" optional:"" name:"stack" help:"The stacks to make, as in prod/chat. Each is named after its workload."`
	All          bool        `env:"-" help:"Take every GPU workload of the environment that no stack manages."`
	Kind         string      `help:"service, job or workerPool. Without this and --region, a scan looks among the GPU workloads."`
	Region       string      `help:"Where the workloads run."`
	ResourceName string      `help:"One workload's name in Cloud Run. Left out, the stack's."`
	Team         string      `help:"The team that owns the stacks."`
	Force        bool        `help:"Take a workload although it is labelled as another Stoker's."`
	DryRun       bool        `help:"Only say what would happen, also to the team's budget. It exits 1 if a workload would be refused."`
	Waiting      waitFlags   `embed:""`
	Remote       remoteFlags `embed:""`
}

// Validate is called by the parser.
func (c adoptCommand) Validate() error {
	switch {
	case c.All == (len(c.Stacks) > 0):
		return errors.New("name the stacks to make, or give --all")
	case c.ResourceName != "" && len(c.Stacks) != 1:
		return errors.New("--resource-name is for one stack")
	default:
		return nil
	}
}

func (c adoptCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		candidates, err := c.candidates(ctx, s)
		switch {
		case err != nil:
			return err
		case len(c.Stacks) != 1:
			return s.adoptAll(ctx, candidates, c.DryRun, c.Waiting)
		case c.DryRun:
			return s.printInspection(ctx, candidates[0])
		}
		only := candidates[0]
		run, err := s.Adopt(ctx, only.Env+"/"+only.Name, only.Adoption)
		return s.awaitRun(ctx, c.Waiting, run, err)
	})
}

func (c adoptCommand) candidate(env, name string, at client.Workload) client.Candidate {
	return client.Candidate{Env: env, Name: name, Adoption: client.Adoption{Workload: at, Team: c.Team, Force: c.Force}}
}

func (c adoptCommand) candidates(ctx context.Context, s *session) ([]client.Candidate, error) {
	if c.All {
		ref, err := s.exactRef(ctx, "NAME")
		if err != nil {
			return nil, err
		}
		env, _, _ := strings.Cut(ref, "/")
		return c.findUnmanaged(ctx, s, env)
	}
	var candidates []client.Candidate
	unmanaged := map[string][]client.Candidate{}
	for _, stack := range c.Stacks {
		ref, err := s.exactRef(ctx, stack)
		if err != nil {
			return nil, err
		}
		env, name, _ := strings.Cut(ref, "/")
		at := client.Workload{Kind: c.Kind, Region: c.Region, ResourceName: cmp.Or(c.ResourceName, name)}
		if _, isScanned := unmanaged[env]; !isScanned && (c.Kind == "" || c.Region == "") {
			unmanaged[env], err = c.findUnmanaged(ctx, s, env)
		}
		if err == nil && (c.Kind == "" || c.Region == "") {
			at, err = onlyNamed(unmanaged[env], at.ResourceName)
		}
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, c.candidate(env, name, at))
	}
	return candidates, nil
}

// findUnmanaged scans an environment, and keeps what is of the command's kind and region.
func (c adoptCommand) findUnmanaged(ctx context.Context, s *session, env string) ([]client.Candidate, error) {
	scan, err := s.Scan(ctx, env, "")
	if err != nil {
		return nil, err
	}
	for _, list := range scan.Unreadable {
		s.warnf("Google would not list each %s in %s, so workloads may be missing: %s", list.Kind, list.Region, list.Message)
	}
	var found []client.Candidate
	for _, u := range scan.Unmanaged {
		if strings.EqualFold(cmp.Or(c.Kind, u.Kind), u.Kind) && strings.EqualFold(cmp.Or(c.Region, u.Region), u.Region) {
			found = append(found, c.candidate(env, u.ResourceName, client.Workload{Kind: u.Kind, Region: u.Region, ResourceName: u.ResourceName}))
		}
	}
	return found, nil
}

func onlyNamed(unmanaged []client.Candidate, name string) (client.Workload, error) {
	named := slices.DeleteFunc(slices.Clone(unmanaged), func(c client.Candidate) bool { return c.ResourceName != name })
	if len(named) == 0 {
		return client.Workload{}, fmt.Errorf("no unmanaged GPU workload is named %s; for one without a GPU, give --kind and --region", name)
	}
	if len(named) > 1 {
		return client.Workload{}, fmt.Errorf("%d unmanaged GPU workloads are named %s; give --kind and --region", len(named), name)
	}
	return named[0].Workload, nil
}

// printInspection writes only the spec to the standard output, so that it can be saved as a file.
func (s *session) printInspection(ctx context.Context, candidate client.Candidate) error {
	found, err := s.Inspect(ctx, candidate.Env, candidate.Workload)
	if err != nil {
		return err
	}
	s.printJSON(found.JSON)
	if !s.json {
		if err := s.printSpec(found.Spec); err != nil {
			return err
		}
	}
	s.printFileWarnings(candidate.ResourceName, found.Warnings)
	if len(found.Errors) > 0 {
		s.listFaults(candidate.ResourceName, found.Errors)
		return exitFailed
	}
	plan, err := s.AdoptAll(ctx, []client.Candidate{candidate}, true)
	if err != nil {
		return err
	}
	for _, team := range plan.Teams {
		s.warnf("%s", strings.TrimSpace(team.Summary+" "+team.Warning))
	}
	if refusal := plan.Items[0].Refusal; refusal != "" {
		s.warnf("An adoption would be refused. %s", refusal)
		return exitFailed
	}
	return nil
}

func (s *session) adoptAll(ctx context.Context, candidates []client.Candidate, dryRun bool, how waitFlags) error {
	if len(candidates) == 0 {
		s.printJSON([]byte(`{"items":[],"teams":[]}`))
		s.printf("No unmanaged GPU workload was found.")
		return nil
	}
	batch, err := s.AdoptAll(ctx, candidates, dryRun)
	if err != nil {
		return err
	}
	s.printJSON(batch.JSON)
	rows := [][]string{{"STACK", "TEAM", "AN HOUR", "RESULT"}}
	var exit error
	for _, item := range batch.Items {
		s.printFileWarnings(item.Stack, item.Warnings)
		result, succeeded, err := s.adoptionResult(ctx, item, how)
		if err != nil {
			return err
		}
		if !succeeded {
			exit = exitFailed
		}
		price := priceText(&item.Cost, words.Hourly)
		if item.Parked {
			price = "parked"
		} else if item.Refusal != "" {
			price = ""
		}
		rows = append(rows, []string{item.Stack, item.Team, price, result})
	}
	s.table(rows)
	for _, team := range batch.Teams {
		s.printf("%s", team.Summary)
		if team.Warning != "" {
			s.warnf("%s", team.Warning)
		}
	}
	return exit
}

// adoptionResult waits for the item's run, if it has one and the caller has not detached.
func (s *session) adoptionResult(ctx context.Context, item client.AdoptionResult, how waitFlags) (result string, succeeded bool, err error) {
	switch {
	case item.Refusal != "":
		return "refused: " + item.Refusal, false, nil
	case item.Run == "":
		return "can be adopted", true, nil
	case how.Detach:
		return "run " + item.Run, true, nil
	}
	s.setStatus("Adopting " + item.Stack)
	run, err := s.Await(ctx, item.Run, true)
	switch {
	case err != nil:
		return "", false, err
	case run.Status == client.Succeeded:
		return "adopted", true, nil
	case run.Error != nil:
		return fmt.Sprintf("%s: %s", run.Status, run.Error.Message), false, nil
	default:
		return string(run.Status), false, nil
	}
}

func (s *screen) printFileWarnings(path string, warnings []client.Fault) {
	for _, warning := range warnings {
		s.warnf("%s: warning: %s", path, oneLine(faultText(warning)))
	}
}

func (s *screen) listFaults(path string, faults []client.Fault) {
	for _, fault := range faults {
		s.warnf("%s: %s", path, oneLine(faultText(fault)))
	}
}
