package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/workload/specfiles"
)

// specSource is the arguments that name a stack, or specs to propose.
type specSource struct {
	Stack string    `arg:"" optional:"" predictor:"stack" help:"As in prod/chat. With -f, it defaults to the spec's name."`
	Specs specFlags `embed:""`
	Team  string    `help:"The team that owns a stack, if it is new."`
}

// ttlFlag is for preview and up.
type ttlFlag struct {
	TTL *string `name:"ttl" env:"-" placeholder:"2d" help:"Destroy the stack this long after the deployment, and then forget it. Only for a new or a temporary stack."`
}

// target is one stack that a command is to preview, deploy or save.
type target struct {
	ref string
	// file is nil for the stack's latest version.
	file    *specfiles.Spec
	request client.PreviewRequest
}

// errUnreadable has the faults of the files that a command cannot go on without.
type errUnreadable []error

func (e errUnreadable) Error() string { return errors.Join(e...).Error() }

// targets returns the stacks in the order that their references need. isBatch means that there could be several.
func (from specSource) targets(ctx context.Context, s *session, ttl *string) (targets []target, isBatch bool, err error) {
	switch hasFiles := len(from.Specs.File) > 0; {
	case !hasFiles && from.Stack == "":
		return nil, false, errors.New("name a stack, or give a spec with -f")
	case strings.Contains(from.Stack, "."):
		return nil, false, fmt.Errorf("%s is no stack's name; to give a file, use -f %[1]s", from.Stack)
	case !hasFiles && from.Specs.changesSpecs():
		return nil, false, errors.New("--overlay, --set, --image and --name change a file, so give one with -f. To change only an image, use stoker deploy")
	case !hasFiles:
		stack, err := s.stack(ctx, from.Stack)
		if err != nil {
			return nil, false, err
		}
		return []target{{ref: stack.Ref(), request: client.PreviewRequest{TTL: ttl}}}, false, nil
	}
	named := s.qualify(from.Stack)
	loaded := from.Specs.load(s.shell, named[strings.LastIndex(named, "/")+1:])
	if len(loaded.faults) > 0 {
		return nil, loaded.isBatch(), errUnreadable(loaded.faults)
	}
	if from.Stack != "" && len(loaded.specs) > 1 {
		return nil, true, fmt.Errorf("there are %d specs, so name no stack; give their environment with --env", len(loaded.specs))
	}
	ordered, err := specfiles.InOrder(loaded.specs)
	if err != nil {
		return nil, loaded.isBatch(), errUnreadable{err}
	}
	// A ref ends with any name here, so that the environment is looked up once.
	ref, err := s.exactRef(ctx, cmp.Or(from.Stack, "NAME"))
	if err != nil {
		return nil, loaded.isBatch(), err
	}
	env, name, _ := strings.Cut(ref, "/")
	for _, file := range ordered {
		text, err := file.Text()
		if err != nil {
			return nil, loaded.isBatch(), err
		}
		if from.Stack == "" {
			name = file.Name()
		}
		request := client.PreviewRequest{Spec: new(string(text)), Team: from.Team, Git: s.shell.gitOrigin(file.Place().File), TTL: ttl}
		targets = append(targets, target{ref: env + "/" + name, file: file, request: request})
	}
	// The client retries only once a server has answered. Without this, a lost answer would leave a run that nobody follows.
	_, err = s.Me(ctx)
	return targets, loaded.isBatch(), err
}

// reportUnreadable prints the faults of files one by one. It returns any other error as it is.
func (s *screen) reportUnreadable(err error) error {
	if faults, ok := errors.AsType[errUnreadable](err); ok {
		s.printLoadFaults(faults)
		return exitFailed
	}
	return err
}

func (t target) env() string {
	env, _, _ := strings.Cut(t.ref, "/")
	return env
}

// findIfAny returns nil for a stack that does not exist.
func (s *session) findIfAny(ctx context.Context, ref string) (*client.Stack, error) {
	stack, err := s.Find(ctx, ref)
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusNotFound {
		return nil, nil
	}
	return stack, err
}

type saveCommand struct {
	Source specSource  `embed:""`
	Remote remoteFlags `embed:""`
}

func (c saveCommand) Run(ctx context.Context, shell *Shell) error {
	if len(c.Source.Specs.File) == 0 {
		return errors.New("give a spec with -f")
	}
	return c.Remote.connect(shell, func(s *session) (result error) {
		targets, _, err := c.Source.targets(ctx, s, nil)
		if err != nil {
			return s.reportUnreadable(err)
		}
		for _, t := range targets {
			saved, err := s.Save(ctx, t.ref, c.Source.Team, []byte(*t.request.Spec))
			if err != nil {
				s.printSpecError(t.file, err)
				result = exitFailed
				continue
			}
			s.printJSON(saved.JSON)
			for _, warning := range saved.Warnings {
				s.warnf("%s", locatedFault(t.file, warning, "warning: "))
			}
			s.printf("The latest version of %s is %d. To deploy it, run stoker up %[1]s.", saved.Ref(), saved.Version)
		}
		return result
	})
}
