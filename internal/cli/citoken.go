package cli

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/stoker/stoker/api/client"
)

// idTokenVariable has a CI job's ID token, where the CI system hands it over in a variable, as GitLab does.
const idTokenVariable = "STOKER_ID_TOKEN"

// ciFlags is for a CI job that has no token of Stoker's.
type ciFlags struct {
	Rule     string `name:"ci-rule" placeholder:"NAME" help:"In a CI job: the rule of Stoker's config file to use. The default is the first that the job matches."`
	Audience string `name:"ci-audience" placeholder:"URL" help:"In GitHub Actions: Stoker's public address, if --url is another one."`
}

type tokenSource func(context.Context) (string, error)

// tokens returns how this job gets its tokens. Outside a CI job it returns noToken.
func (f ciFlags) tokens(shell *Shell, api *client.Client, noToken error) (tokenSource, error) {
	switch idToken := strings.TrimSpace(shell.Getenv(idTokenVariable)); {
	case idToken != "":
		return func(ctx context.Context) (string, error) { return f.exchangeOnce(ctx, shell, api, idToken) }, nil
	case shell.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL") != "":
		return func(ctx context.Context) (string, error) {
			idToken, err := askGitHub(ctx, shell, cmp.Or(strings.TrimSpace(f.Audience), api.URL))
			if err != nil {
				return "", fmt.Errorf("GitHub gave this job no ID token: %w", err)
			}
			return f.exchange(ctx, api, idToken)
		}, nil
	case shell.Getenv("GITHUB_ACTIONS") != "":
		return nil, errors.New("this job has no ID token; give it the permission id-token: write. A pull request from a fork gets none")
	case shell.Getenv("GITLAB_CI") != "":
		return nil, fmt.Errorf("this job has no ID token; give it id_tokens: {%s: {aud: %s}}", idTokenVariable, api.URL)
	default:
		return nil, noToken
	}
}

func (f ciFlags) exchange(ctx context.Context, api *client.Client, idToken string) (string, error) {
	token, err := api.Exchange(ctx, idToken, strings.TrimSpace(f.Rule))
	if err != nil {
		return "", err
	}
	return token.Secret, nil
}

// askGitHub gets a new ID token. A job may ask as often as it likes.
func askGitHub(ctx context.Context, shell *Shell, audience string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, shell.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), nil)
	if err != nil {
		return "", err
	}
	query := request.URL.Query()
	query.Set("audience", audience)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+shell.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New("it answered " + response.Status)
	}
	var reply struct{ Value string }
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Value, err
}

// exchangeOnce lets all of a job's commands share one exchange, since the job has one ID token and Stoker takes it once.
// The file is encrypted with that ID token, so another job on the same runner cannot use it.
func (f ciFlags) exchangeOnce(ctx context.Context, shell *Shell, api *client.Client, idToken string) (string, error) {
	key := sha256.Sum256([]byte(api.URL + " " + f.Rule + " " + idToken))
	block, _ := aes.NewCipher(key[:])                // The key has a valid length.
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // The block is AES.
	path := filepath.Join(cmp.Or(shell.Getenv("TMPDIR"), os.TempDir()), fmt.Sprintf("stoker-ci-%x", sha256.Sum256(key[:])))

	lock := flock.New(path + ".lock") // A job may run several commands at once.
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if sealed, err := os.ReadFile(path); err == nil {
		token, err := sealer.Open(nil, nil, sealed, nil)
		return string(token), err
	}
	token, err := f.exchange(ctx, api, idToken)
	if err != nil {
		return "", err
	}
	return token, renameio.WriteFile(path, sealer.Seal(nil, nil, []byte(token), nil), 0o600) //nolint:gosec // The sealer makes its own random nonce.
}
