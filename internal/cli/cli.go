// Package cli has the subcommands that use a Stoker server, through api/client. Validate and convert also work
// without a server.
//
// Each command is a struct whose tags kong turns into flags, with a Run method. [Commands] lists them. Most commands
// connect to get a session (connect.go), start a run, and follow it to its end (follow.go).
//
// The commands that take specs load them through specflags.go. With several specs, preview and up go through batch.go.
//
// All output goes through a screen (screen.go). It prints text for a person, or the API's own JSON with --json, and
// keeps users' text from controlling the terminal. [Shell.Finish] turns a command's error into the exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
)

// Commands lists the subcommands for kong. The caller must bind a context.Context and a *Shell.
type Commands struct {
	Login      loginCommand      `cmd:"" group:"Get started" help:"Keep a Stoker's address and a token for it."`
	Logout     logoutCommand     `cmd:"" group:"Get started" help:"Forget the address and the token."`
	Whoami     whoamiCommand     `cmd:"" group:"Get started" help:"Show who the token is, and its roles."`
	Templates  templatesCommand  `cmd:"" group:"Get started" help:"List the templates, or print one."`
	Init       initCommand       `cmd:"" group:"Get started" help:"Write a spec from a template, or the workflows for a CI system."`
	Completion completionCommand `cmd:"" group:"Get started" help:"Print the line that turns on completion in a shell."`

	Validate validateCommand `cmd:"" group:"Deploy specs" help:"Check and price specs. It needs no server."`
	Preview  previewCommand  `cmd:"" group:"Deploy specs" help:"Show what deploying specs, or a stack's latest version, would change."`
	Up       upCommand       `cmd:"" group:"Deploy specs" help:"Preview, and then deploy that preview."`
	Save     saveCommand     `cmd:"" group:"Deploy specs" help:"Save specs as new versions, and deploy nothing."`
	Secrets  secretsCommand  `cmd:"" group:"Deploy specs" help:"List, set and delete a stack's stored secrets."`
	Clone    cloneCommand    `cmd:"" group:"Deploy specs" help:"Save a stack's latest spec as a new stack."`
	Destroy  destroyCommand  `cmd:"" group:"Deploy specs" help:"Delete a stack's resources."`
	Forget   forgetCommand   `cmd:"" group:"Deploy specs" help:"Remove a stack that has no resources, with its history."`

	Deploy    deployCommand    `cmd:"" group:"Ship and roll back" help:"Change an image in the applied version, and nothing else."`
	Redeploy  redeployCommand  `cmd:"" group:"Ship and roll back" help:"Make a new revision of the applied version."`
	Promote   promoteCommand   `cmd:"" group:"Ship and roll back" help:"Deploy one stack's applied images to another."`
	Canary    canaryCommand    `cmd:"" group:"Ship and roll back" help:"Compare, finish or abort a canary, or change its share."`
	Rollback  rollbackCommand  `cmd:"" group:"Ship and roll back" help:"Go back to an earlier revision, ahead of all other runs."`
	Revisions revisionsCommand `cmd:"" group:"Ship and roll back" help:"Show a workload's readiness, revisions and split."`
	Versions  versionsCommand  `cmd:"" group:"Ship and roll back" help:"List the versions of a stack's spec, or print one."`
	Diff      diffCommand      `cmd:"" group:"Ship and roll back" help:"Compare two versions of a spec."`

	List    listCommand    `cmd:"" group:"See what runs" help:"List stacks."`
	Get     getCommand     `cmd:"" group:"See what runs" help:"Show a stack."`
	Tail    tailCommand    `cmd:"" group:"See what runs" help:"Print what a stack's containers print."`
	Metrics metricsCommand `cmd:"" group:"See what runs" help:"Show a stack's GPU use, instances and requests."`
	Access  accessCommand  `cmd:"" group:"See what runs" help:"Show what a stack runs as, what it may use, and who calls it."`
	Drift   driftCommand   `cmd:"" group:"See what runs" help:"Find changes that were made outside Stoker, and revert, adopt or accept them."`
	Refresh refreshCommand `cmd:"" group:"See what runs" help:"Read a stack's resources into Pulumi's state."`

	Scale       scaleCommand       `cmd:"" group:"Control GPUs and cost" help:"Set a pool's count or a service's minimum."`
	Park        parkCommand        `cmd:"" group:"Control GPUs and cost" help:"Switch off the GPUs of a stack, or of a team."`
	Resume      resumeCommand      `cmd:"" group:"Control GPUs and cost" help:"End a park or a timed count."`
	Expiry      expiryCommand      `cmd:"" group:"Control GPUs and cost" help:"Have a stack parked or destroyed at a time."`
	Hold        holdCommand        `cmd:"" group:"Control GPUs and cost" help:"Pause a stack's schedule, expiry and reverts, or end that pause."`
	Keep        keepCommand        `cmd:"" group:"Control GPUs and cost" help:"Keep idle GPUs from being reported or parked."`
	Backlog     backlogCommand     `cmd:"" group:"Control GPUs and cost" help:"Show the queue that a pool follows, and why its count has changed."`
	Report      reportCommand      `cmd:"" group:"Control GPUs and cost" help:"Tell Stoker a pool's backlog."`
	Suggestions suggestionsCommand `cmd:"" group:"Control GPUs and cost" help:"List what would have saved money in the last week, or save one as a draft."`
	Costs       costsCommand       `cmd:"" group:"Control GPUs and cost" help:"Show what a month has cost, with GPU hours and the forecast."`
	Spend       spendCommand       `cmd:"" group:"Control GPUs and cost" help:"Show each team's estimated spend by day."`
	Quotas      quotasCommand      `cmd:"" group:"Control GPUs and cost" help:"Show each limit on GPUs and money, who holds what, and what is free."`

	Execute          executeCommand          `cmd:"" group:"Run jobs" help:"Run a job."`
	Executions       executionsCommand       `cmd:"" group:"Run jobs" help:"List a job's executions, or show one."`
	CancelExecutions cancelExecutionsCommand `cmd:"" group:"Run jobs" help:"Cancel one execution of a job, or every one that has not ended."`

	Runs      runsCommand      `cmd:"" group:"Follow and approve runs" help:"List a stack's runs."`
	Logs      logsCommand      `cmd:"" group:"Follow and approve runs" help:"Print a run's log. For the containers' own lines, see tail."`
	Cancel    cancelCommand    `cmd:"" group:"Follow and approve runs" help:"Cancel a run."`
	Approvals approvalsCommand `cmd:"" group:"Follow and approve runs" help:"List the runs that await approval, or show one."`
	Approve   approveCommand   `cmd:"" group:"Follow and approve runs" help:"Approve a run."`
	Reject    rejectCommand    `cmd:"" group:"Follow and approve runs" help:"Reject a run."`

	Convert  convertCommand  `cmd:"" group:"Move in and out" help:"Turn Cloud Run YAML or gcloud commands into specs. It needs no server."`
	Adopt    adoptCommand    `cmd:"" group:"Move in and out" help:"Take a live workload under management, without restarting it."`
	Export   exportCommand   `cmd:"" group:"Move in and out" help:"Print a stack as its spec, as Cloud Run YAML or as Pulumi state."`
	Release  releaseCommand  `cmd:"" group:"Move in and out" help:"Forget a stack, and leave its workload running."`
	Transfer transferCommand `cmd:"" group:"Move in and out" help:"Give a stack to another team."`

	Tokens        tokensCommand        `cmd:"" group:"People, bots and agents" help:"List, make and revoke API tokens, and give them to their teams."`
	MCP           mcpCommand           `cmd:"" name:"mcp" group:"People, bots and agents" help:"Serve Stoker's tools to an agent, over the standard input and output."`
	Audit         auditCommand         `cmd:"" group:"People, bots and agents" help:"List or export the audit log."`
	Notifications notificationsCommand `cmd:"" group:"People, bots and agents" help:"List the messages to webhooks and Slack, or try one again."`
	Users         usersCommand         `cmd:"" group:"People, bots and agents" help:"List, disable and enable users."`
	Credentials   credentialsCommand   `cmd:"" group:"People, bots and agents" help:"List, confirm and revoke the credentials that a restore has suspended."`

	Config configCommand `cmd:"" group:"Operate a server" help:"Check a config file against a running Stoker, or reload it."`
}

// Shell is what a command runs in.
type Shell struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
	// LoginFile is where login keeps its token, and SandboxDir is the data folder of a sandbox on this machine.
	LoginFile, SandboxDir string
}

// exitCode is an error that has already been reported, and only sets the process's exit code.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// The exit codes beside 0.
const (
	exitFailed      exitCode = 1
	exitDrifted     exitCode = 2
	exitBreached    exitCode = 2
	exitAwaiting    exitCode = 3
	exitInterrupted exitCode = 130
)

// Finish reports a command's error, and returns the exit code.
func (s *Shell) Finish(err error) int {
	if err == nil {
		return 0
	}
	if code, told := errors.AsType[exitCode](err); told {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		return int(exitInterrupted)
	}
	lines := []string{"stoker: " + err.Error()}
	if refusal, ok := errors.AsType[*client.Error](err); ok && slices.ContainsFunc(refusal.Faults, func(f client.Fault) bool {
		return !strings.Contains(refusal.Detail, f.Message)
	}) {
		for _, fault := range refusal.Faults {
			lines = append(lines, "  "+faultText(fault))
		}
	}
	if advice := iapAdvice(err); advice != "" {
		lines = append(lines, advice)
	}
	fmt.Fprintln(s.Err, printable(strings.Join(lines, "\n")))
	return int(exitFailed)
}

func faultText(f client.Fault) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(f.Location, "body"), ".")+": "+f.Message, ": ")
}
