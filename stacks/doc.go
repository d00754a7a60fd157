// Package stacks runs Pulumi operations on inline programs. It is the only package that uses the Automation API.
//
// An [Engine] is a Pulumi CLI with its providers and its state backend. [Engine.Run] runs one preview, up, refresh or
// destroy on one stack, and reports its progress as the events of package event. A failure is an [*Error] with a
// stable [Reason]. After an operation that failed or was killed, [Engine.Repair] makes the state agree with the cloud.
// The caller must not run two operations on one stack at once.
//
// # Isolation
//
// The Automation API's stock way to run the CLI passes on the whole environment, and on cancellation kills the CLI
// but leaves its providers running. This package gives the Automation API its own PulumiCommand (command.go):
//
//   - Each operation has a new folder, its own PULUMI_HOME, and only the variables in [Stack.Env]. Endpoints and
//     credentials reach the provider as variables, because as inputs they would be stored in the state.
//   - An operation starts one CLI process. The stack select, output and history calls that the Automation API adds
//     around it are answered without a process. [Engine.Create] starts one more, before a stack's first operation,
//     and so does each step of [Request.Forget].
//   - The CLI runs under a supervisor: a second copy of this executable, which leads a process session and reads a
//     pipe from the first. The supervisor kills the session when the pipe closes, the CLI ends, or [Stack.Deadline] is
//     about to pass. A locked file names the session, so that [Engine.Sweep] can end it at the next start even if the
//     supervisor was killed too.
//
// No process and no file of an operation is left afterwards.
//
// # Events
//
// Events pass through a relay (relay.go), because the Automation API leaks a goroutine if the CLI opens no event
// stream, and panics if it opens two.
//
// A step's property changes come from comparing its old and new inputs (properties.go). The old variables, members
// and lists are taken from the outputs, because a refresh loses entries of those in the inputs. Pulumi's secrets, the
// passphrase and [Request.Secrets] are masked in every event and error.
//
// # Spares
//
// Starting a provider is slow, so [Engine.StartAhead] keeps some started (spares.go). A spare is a supervisor with the
// provider already running, in the folder that its operation will use. The CLI attaches to the provider through
// PULUMI_DEBUG_PROVIDERS.
//
//   - A provider keeps its configuration for as long as its process lives. A spare therefore serves a single
//     operation, and only an operation with exactly the spare's variables. It has neither the state's address nor the
//     passphrase.
//   - A provider listens on loopback without authentication, so a spare is frozen with SIGSTOP until its operation
//     begins.
//   - A used spare is replaced when its operation ends, or after 2 seconds if that is sooner. The pool keeps spares
//     for the most recently used sets of environment variables.
//   - Spares take far more memory than Stoker itself, so they end after [Engine.SpareLifetime] without work. The next
//     operation brings them back, and so does [Engine.Expect].
//   - If no spare is waiting, one is started at once. Left to itself, the CLI would start the provider twice: once for
//     the state and once for the program.
//   - If a spare fails to start, has lost a process or a file, or is no longer frozen, the CLI starts its own
//     providers. With no spares (stoker serve --spares 0) it always does.
package stacks
