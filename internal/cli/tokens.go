package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
)

type whoamiCommand struct {
	Remote remoteFlags `embed:""`
}

func (c whoamiCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		me, err := s.Me(ctx)
		if err != nil {
			return err
		}
		s.printJSON(me.JSON)
		s.table([][]string{
			{"Server", s.URL}, {"Name", me.Name}, {"Made by", me.Person},
			{"Roles", rightsText(me.Rights)}, {"Environments", strings.Join(me.Environments, ", ")},
		})
		return nil
	})
}

func rightsText(rights client.Rights) string {
	if rights.Admin {
		return "admin"
	}
	var roles []string
	for _, team := range slices.Sorted(maps.Keys(rights.Roles)) {
		roles = append(roles, rights.Roles[team]+" of "+team)
	}
	return strings.Join(roles, ", ")
}

type tokensCommand struct {
	List     listTokensCommand    `cmd:"" default:"withargs" help:"List your tokens, and for an approver the team's."`
	Create   createTokenCommand   `cmd:"" help:"Make a token. Only its secret goes to the standard output."`
	Revoke   revokeTokenCommand   `cmd:"" help:"End a token, and those that were made with it."`
	Transfer transferTokenCommand `cmd:"" help:"Make a personal token its team's, so that it outlives its maker."`
}

type listTokensCommand struct {
	Remote remoteFlags `embed:""`
}

func (c listTokensCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		tokens, err := s.Tokens(ctx)
		if err != nil {
			return err
		}
		heading := []string{"ID", "NAME", "ROLE", "TEAM", "OWNER", "MADE BY", "STATUS", "EXPIRES", "NEEDS A SIGN-IN BY", "LAST USED"}
		printList(s.screen, tokens, heading, func(t *client.Token) (client.Raw, []string) {
			return t.Raw, []string{
				t.ID, t.Name, t.Role, t.Team, t.Owner, t.CreatedBy, t.Status, dateIfAny(t.ExpiresAt), dateIfAny(t.SuspendsAt), dateIfAny(t.LastUsedAt),
			}
		})
		return nil
	})
}

type createTokenCommand struct {
	Name      string      `arg:"" help:"As in ci-deploy."`
	Role      string      `env:"-" required:"" help:"reporter, viewer, proposer, developer, approver or admin."`
	Team      string      `help:"The default is your only one. * makes a viewer of all teams."`
	Owner     string      `env:"-" placeholder:"person|team" help:"With team, the token outlives you. Only an approver can make one."`
	ExpiresIn *string     `env:"-" xor:"when" placeholder:"90d" help:"How long it lasts, up to a year."`
	ExpiresAt *string     `env:"-" xor:"when" placeholder:"2027-01-31" help:"In place of that, when it ends."`
	Remote    remoteFlags `embed:""`
}

func (createTokenCommand) Help() string {
	return "With --env, the token is only for those environments, as in --env dev,staging."
}

func (c createTokenCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		token, err := s.CreateToken(ctx, client.TokenRequest{
			Name: c.Name, Role: c.Role, Team: c.Team, Owner: c.Owner, ExpiresIn: c.ExpiresIn, ExpiresAt: c.ExpiresAt,
			Environments: strings.Fields(strings.ReplaceAll(s.env, ",", " ")),
		})
		if err != nil {
			return err
		}
		s.printJSON(token.JSON)
		s.printf("%s", token.Secret)
		s.warnf("Made the token %s, until %s. Its secret is not shown again.", token.ID, dateIfAny(token.ExpiresAt))
		return nil
	})
}

// tokenChoice is the arguments of a command for one token.
type tokenChoice struct {
	Token  string      `arg:"" name:"id" help:"Its id, the start of that as the audit log has it, or its name."`
	Remote remoteFlags `embed:""`
}

func (c tokenChoice) with(ctx context.Context, shell *Shell, work func(*session, *client.Token) error) error {
	const shortID = 8
	if strings.HasPrefix(c.Token, model.TokenPrefix) {
		return errors.New("that is a token's secret; give its id or its name, from stoker tokens")
	}
	return c.Remote.connect(shell, func(s *session) error {
		tokens, err := s.Tokens(ctx)
		if err != nil {
			return err
		}
		tokens = slices.DeleteFunc(tokens, func(t *client.Token) bool {
			hasEnded := t.Status == string(model.TokenRevoked) || t.Status == string(model.TokenExpired)
			return (len(c.Token) < shortID || !strings.HasPrefix(t.ID, c.Token)) && (t.Name != c.Token || hasEnded)
		})
		if len(tokens) != 1 {
			return fmt.Errorf("%.80s names %d of the tokens that you manage; give an id from stoker tokens", c.Token, len(tokens))
		}
		return work(s, tokens[0])
	})
}

type revokeTokenCommand struct{ tokenChoice }

func (c revokeTokenCommand) Run(ctx context.Context, shell *Shell) error {
	return c.with(ctx, shell, func(s *session, token *client.Token) error {
		if err := s.RevokeToken(ctx, token.ID); err != nil {
			return err
		}
		s.printf("The token %s is revoked, and so is every token that was made with it, even for a team. The audit log names them.", oneLine(token.Name))
		return nil
	})
}

type transferTokenCommand struct{ tokenChoice }

func (c transferTokenCommand) Run(ctx context.Context, shell *Shell) error {
	return c.with(ctx, shell, func(s *session, token *client.Token) error {
		moved, err := s.TransferToken(ctx, token.ID)
		if err != nil {
			return err
		}
		s.printJSON(moved.JSON)
		s.printf("The token %s belongs to team %s. Its secret stays the same.", moved.Name, moved.Team)
		return nil
	})
}
