package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/httputil/loopback"
	"github.com/stoker/stoker/internal/install/installation"
)

// tokenVariable has no flag, because other users can read a command line.
const tokenVariable = "STOKER_TOKEN"

// remoteFlags is the flags of each command that needs a server.
type remoteFlags struct {
	URL  string `placeholder:"URL" help:"Stoker's address, with its token in STOKER_TOKEN. The default is a sandbox that runs on this machine, or else that of stoker login."`
	Env  string `short:"e" help:"The environment of a stack that is named without one."`
	JSON bool   `help:"Print the API's JSON, and no progress."`

	ActingFor *string `placeholder:"EMAIL" help:"For a bot: the person that it asks for. That is audited, and the person cannot approve the request."`

	CI  ciFlags  `embed:""`
	IAP iapFlags `embed:""`
}

// session is one command's connection to a server, with its output.
type session struct {
	*client.Client
	*screen
	env string
}

// connect finds the server and its token, and runs work in a session.
func (r remoteFlags) connect(shell *Shell, work func(*session) error) error {
	api, err := r.client(shell)
	if err != nil {
		return err
	}
	s := &session{Client: api, screen: newScreen(shell, r.JSON), env: strings.ToLower(strings.TrimSpace(r.Env))}
	var warned sync.Once
	s.OnWarning = func(warning string) { warned.Do(func() { s.warnf("warning: %s", warning) }) }
	defer s.close()
	s.OnRetry = s.reconnecting
	err = work(s)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		s.printJSON(refusal.JSON)
	}
	return err
}

// client falls back on a CI job's own identity, if there is no token.
func (r remoteFlags) client(shell *Shell) (*client.Client, error) {
	found, err := shell.findServer(r.URL, r.IAP.login())
	api := found.client()
	if _, lacksToken := errors.AsType[noTokenError](err); lacksToken {
		api.NewToken, err = r.CI.tokens(shell, api, err)
	}
	if r.ActingFor != nil {
		api.ActingFor = strings.TrimSpace(*r.ActingFor)
		if api.ActingFor == "" { // A shell variable that is not set must not let that person approve.
			return nil, errors.New("--acting-for is empty; give the person's address, or leave it out")
		}
	}
	return api, err
}

// withStack is connect for a command that works on one existing stack.
func (r remoteFlags) withStack(ctx context.Context, shell *Shell, name string, work func(*session, *client.Stack) error) error {
	return r.connect(shell, func(s *session) error {
		stack, err := s.stack(ctx, name)
		if err != nil {
			return err
		}
		return work(s, stack)
	})
}

// withExactStack is withStack for a change that must not land in another environment than the one that was meant.
func (r remoteFlags) withExactStack(ctx context.Context, shell *Shell, name string, work func(*session, *client.Stack) error) error {
	return r.connect(shell, func(s *session) error {
		ref, err := s.exactRef(ctx, name)
		if err != nil {
			return err
		}
		stack, err := s.Find(ctx, ref)
		if err != nil {
			return err
		}
		return work(s, stack)
	})
}

// server is an address with its token. Its JSON is the stored format of login.json.
type server struct {
	URL   string   `json:"url"`
	Token string   `json:"token"`
	IAP   iapLogin `json:"iap,omitzero"`
}

func (s server) client() *client.Client {
	return &client.Client{URL: s.URL, Token: s.Token, IAPToken: s.IAP.tokens(s.URL)}
}

// parseAddress returns a server's origin. It also accepts a bare host, or the address of any page.
func parseAddress(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		host, _, _ := strings.Cut(typed, "/")
		typed = "https://" + host
		if loopback.Host(host) {
			typed = "http://" + host
		}
	}
	address, err := url.Parse(typed)
	if err != nil || address.Hostname() == "" || address.User != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return "", errors.New("give Stoker's address as in https://stoker.example.com")
	}
	return address.Scheme + "://" + strings.ToLower(address.Host), nil
}

var errNoServer = errors.New("no sandbox runs on this machine; run stoker login, or set STOKER_URL and " + tokenVariable)

type noTokenError struct{ address string }

func (e noTokenError) Error() string {
	return fmt.Sprintf("there is no token for %s; run stoker login %[1]s, or set %s", e.address, tokenVariable)
}

// findServer chooses the address and the token: from the flag and the environment, a local sandbox, or the saved login.
// A saved token or way through IAP is used only with the address that it was saved for.
func (s *Shell) findServer(typed string, throughIAP iapLogin) (server, error) {
	given := server{Token: strings.TrimSpace(s.Getenv(tokenVariable)), IAP: throughIAP}
	var err error
	if typed != "" {
		given.URL, err = parseAddress(typed)
		if err != nil || given.Token != "" {
			given.IAP = cmp.Or(given.IAP, s.savedIAP(given.URL))
			return given, err
		}
	}
	sandbox, sandboxErr := s.sandbox()
	login, loginErr := s.login()
	if err := errors.Join(sandboxErr, loginErr); err != nil {
		return given, err
	}
	if given.URL == "" && sandbox.URL != "" && login.URL != "" && login.URL != sandbox.URL {
		fmt.Fprintf(s.Err, "Using the sandbox at %s. For %s, give --url.\n", sandbox.URL, login.URL)
	}
	given.URL = cmp.Or(given.URL, sandbox.URL, login.URL)
	for _, known := range []server{login, sandbox} {
		if known.URL == given.URL {
			given.Token = cmp.Or(given.Token, known.Token)
			given.IAP = cmp.Or(given.IAP, known.IAP)
		}
	}
	if typed == "" && given.URL == sandbox.URL { // The variables for IAP are meant for another server.
		given.IAP = iapLogin{}
	}
	switch {
	case given.URL == "":
		return given, errNoServer
	case given.Token == "":
		return given, noTokenError{given.URL}
	default:
		return given, nil
	}
}

func (s *Shell) sandbox() (found server, err error) {
	places := installation.Places{Dir: s.SandboxDir}
	found.URL, err = places.Published()
	if err != nil || found.URL == "" {
		return found, err
	}
	// The file is missing if the sandbox was given its token. findServer reports that.
	kept, _ := os.ReadFile(places.Path(installation.TokenFile))
	found.Token = strings.TrimSpace(cmp.Or(s.Getenv("STOKER_ADMIN_TOKEN"), string(kept)))
	return found, nil
}

// qualify gives a name the environment of --env, unless it has one.
func (s *session) qualify(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if s.env != "" && !strings.Contains(name, "/") {
		return s.env + "/" + name
	}
	return name
}

func (s *session) stack(ctx context.Context, name string) (*client.Stack, error) {
	return s.Find(ctx, s.qualify(name))
}

// exactRef returns env/name without searching the environments. It is for a change that must not land in another
// environment just because only that environment has a stack of the name.
func (s *session) exactRef(ctx context.Context, name string) (string, error) {
	name = s.qualify(name)
	if strings.Contains(name, "/") {
		return name, nil
	}
	me, err := s.Me(ctx)
	if err != nil {
		return "", err
	}
	if len(me.Environments) != 1 {
		return "", fmt.Errorf("name the environment, with --env or as in ENV/%s; yours are %s", name, strings.Join(me.Environments, ", "))
	}
	return me.Environments[0] + "/" + name, nil
}
