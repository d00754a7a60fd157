package cli

import (
	"context"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
)

type accessCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Remote remoteFlags `embed:""`
}

func (c accessCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		access, err := s.Access(ctx, stack.Ref())
		if err != nil {
			return err
		}
		s.printJSON(access.JSON)
		verb := "runs"
		if stack.AppliedVersion == 0 {
			verb = "is not deployed. It would run"
		}
		s.printf("%s %s as %s.", stack.Ref(), verb, oneLine(words.Account(access.Account, access.Own)))
		grants := [][]string{{"IT CAN", "ROLE", "STATUS"}}
		for _, grant := range access.Grants {
			grants = append(grants, []string{grant.Can, grant.Role, grant.Status})
		}
		callers := [][]string{{"CALLER", "TEAM", "STATUS"}}
		for _, caller := range access.Callers {
			callers = append(callers, []string{caller.Env + "/" + caller.Name, caller.Team, words.CallerStatus(caller.CanCall, caller.OutOfDate)})
		}
		for _, rows := range [][][]string{grants, callers} {
			if len(rows) > 1 {
				s.table(rows)
			}
		}
		s.printOutOfDate(stack)
		return nil
	})
}

func (s *screen) printOutOfDate(stack *client.Stack) {
	for _, reason := range stack.OutOfDate {
		s.warnf("warning: %s", oneLine(reason))
	}
}

// callerWarning is what a destroy of a stack would do to its callers.
func (s *session) callerWarning(ctx context.Context, stack *client.Stack) string {
	access, err := s.Access(ctx, stack.Ref())
	if err != nil { // The run has the same warning.
		return ""
	}
	var refs []string
	for _, caller := range access.Callers {
		refs = append(refs, caller.Env+"/"+caller.Name)
	}
	return model.CallersOfDestroyed(refs)
}
