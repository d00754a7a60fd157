package stacks

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/supervisor"
)

// Reason is why an operation failed.
type Reason string

// The reasons.
const (
	// ReasonGoogle means that Google refused a request or failed an operation. The message is Google's.
	ReasonGoogle       Reason = "googleError"
	ReasonPlanViolated Reason = "planViolated"
	ReasonLocked       Reason = "locked"
	ReasonStateMissing Reason = "stateMissing"
	ReasonWrongKey     Reason = "wrongKey"
	ReasonKilled       Reason = "killed"
	ReasonEngine       Reason = "engineError"
)

// Error is a failed operation, with one message in place of the CLI's output.
type Error struct {
	Reason  Reason
	Message string
}

func (e *Error) Error() string { return e.Message }

// closingRemark matches the errors with which the engine only says that there was an earlier one.
var closingRemark = regexp.MustCompile(`^(update|preview|refresh|destroy) failed$`)

// providerGone matches the errors of a call to a provider's process that has died.
var providerGone = regexp.MustCompile(`rpc error: code = Unavailable|error reading from server: |exited prematurely|could not read plugin|did not begin responding to RPC|dial (tcp 127\.0\.0\.1:\d+|unix \S+): connect: connection refused"`)

// causes is tried in order. The message is the pattern's group if it has one.
var causes = []struct {
	reason  Reason
	pattern *regexp.Regexp
	message string
}{
	{ReasonGoogle, regexp.MustCompile(`(?s)googleapi: Error \d+: (.+?)(?:\nDetails:|\nMore details:|: provider=google|$)`), ""},
	{ReasonGoogle, regexp.MustCompile(`(?s)Error code \d+, message: (.+?)(?:: provider=google|$)`), ""},
	{ReasonKilled, providerGone, "The provider stopped before it finished."},
	{ReasonPlanViolated, regexp.MustCompile(`violates plan|not allowed by the plan|not specified in the plan|expected resource operations for`), "The deployment would differ from its preview."},
	{ReasonLocked, regexp.MustCompile(`the stack is currently locked`), "Another Pulumi process holds this stack's lock."},
	{ReasonStateMissing, regexp.MustCompile(`no stack named`), "This stack's Pulumi state is missing. Stoker rebuilds it from what is live; run this again."},
	{ReasonWrongKey, regexp.MustCompile(`incorrect passphrase`), "This stack's Pulumi state was written with another key."},
}

func (w *workspace) explain(err error) *Error {
	if w.command == nil {
		return &Error{ReasonEngine, err.Error()}
	}
	if errors.Is(w.command.processErr, supervisor.ErrKilled) || errors.Is(w.command.processErr, context.Canceled) {
		return &Error{ReasonKilled, "The Pulumi engine was stopped before it finished."}
	}
	// The Automation API appends all of the CLI's output to its error.
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	said := slices.Concat(w.reporter.errors, []string{w.command.stderr, firstLine})
	for _, cause := range causes {
		for _, text := range said {
			if match := cause.pattern.FindStringSubmatch(text); match != nil {
				return &Error{cause.reason, w.reporter.clean(cmp.Or(cause.message, strings.TrimRight(match[len(match)-1], ": \n")))}
			}
		}
	}
	return &Error{ReasonEngine, w.reporter.clean(strings.TrimPrefix(cmp.Or(said...), "error: "))}
}
