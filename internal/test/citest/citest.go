// Package citest stands in, on loopback, for the OpenID Connect issuer of GitHub Actions or GitLab. The claims are those
// that the two document.
package citest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Keys are slow to make, so all issuers share two.
var (
	issuerKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })
	forgerKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })
)

// Claims are those of an ID token. In a change, a nil value removes its claim.
type Claims = jwt.MapClaims

// GitHubPush is a job of the repository acme/chat, after a push to main.
func GitHubPush() Claims {
	return Claims{
		"sub": "repo:acme/chat:ref:refs/heads/main", "repository": "acme/chat", "repository_id": "4201", "repository_owner_id": "77",
		"ref": "refs/heads/main", "event_name": "push", "run_id": "9001", "actor": "merger",
		"job_workflow_ref": "acme/chat/.github/workflows/stoker-deploy.yml@refs/heads/main",
	}
}

// GitLabPush is the same at GitLab.
func GitLabPush() Claims {
	return Claims{
		"sub": "project_path:acme/chat:ref_type:branch:ref:main", "project_path": "acme/chat", "project_id": "4201", "namespace_id": "77",
		"job_project_id": "4201", "ref": "main", "ref_path": "refs/heads/main", "pipeline_source": "push", "job_id": "9001", "user_login": "merger",
	}
}

// Issuer publishes its keys, and signs tokens.
type Issuer struct {
	URL string
	// Fault, if set, answers in the issuer's place unless it returns false.
	Fault atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	t     testing.TB
	now   func() time.Time
}

// New starts an issuer, which stops when the test ends.
func New(t testing.TB, now func() time.Time) *Issuer {
	t.Helper()
	key, err := issuerKey()
	if err != nil {
		t.Fatal(err)
	}
	issuer := &Issuer{t: t, now: now}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := issuer.Fault.Load(); fault == nil || !(*fault)(w, r) {
			issuer.serve(w, r, key)
		}
	}))
	t.Cleanup(server.Close)
	issuer.URL = server.URL
	return issuer
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request, key *rsa.PrivateKey) {
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%[1]s/.well-known/jwks", "id_token_signing_alg_values_supported": ["RS256"]}`, i.URL)
	case "/.well-known/jwks":
		fmt.Fprintf(w, `{"keys": [{"kty": "RSA", "kid": "1", "alg": "RS256", "e": "AQAB", "n": %q}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
	case "/token": // GitHub's endpoint for a running job. Here the job's bearer token is its claims.
		var claims Claims
		if json.Unmarshal([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")), &claims) != nil || !r.URL.Query().Has("api-version") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"value": i.Sign(r.URL.Query().Get("audience"), claims)}) // The caller fails without it.
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// GitHubVariables are those with which a job asks GitHub for its ID tokens.
func (i *Issuer) GitHubVariables(changes ...Claims) map[string]string {
	claims, _ := json.Marshal(merged(changes)) // Claims of a test are text.
	return map[string]string{
		"GITHUB_ACTIONS": "true", "ACTIONS_ID_TOKEN_REQUEST_URL": i.URL + "/token?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": string(claims),
	}
}

// Sign makes a token that lasts for five minutes. Each of the changes is laid over those before it.
func (i *Issuer) Sign(audience string, changes ...Claims) string {
	return i.sign(issuerKey, audience, changes)
}

// Forge is Sign with a key that is not the issuer's.
func (i *Issuer) Forge(audience string, changes ...Claims) string {
	return i.sign(forgerKey, audience, changes)
}

func (i *Issuer) sign(keyOf func() (*rsa.PrivateKey, error), audience string, changes []Claims) string {
	now := i.now()
	usual := Claims{"iss": i.URL, "aud": audience, "jti": rand.Text(), "iat": now.Unix(), "nbf": now.Unix(), "exp": now.Add(5 * time.Minute).Unix()}
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, merged(append([]Claims{usual}, changes...)))
	token.Header["kid"] = "1"
	key, keyErr := keyOf()
	signed, err := token.SignedString(key)
	if err := cmp.Or(keyErr, err); err != nil {
		i.t.Error(err)
	}
	return signed
}

func merged(changes []Claims) Claims {
	claims := Claims{}
	for _, change := range changes {
		maps.Copy(claims, change)
	}
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}
