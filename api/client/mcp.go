package client

import (
	"io"
	"net/http"
)

// MCPTransport carries requests to the server's /mcp with the client's credentials, whatever URL they have. Give it to
// the HTTP client of an MCP library.
func (c *Client) MCPTransport() http.RoundTripper { return mcpTransport{c} }

type mcpTransport struct{ client *Client }

// RoundTrip does not retry, since a tool may have taken effect.
func (t mcpTransport) RoundTrip(sent *http.Request) (*http.Response, error) {
	r := request{method: sent.Method, path: "/mcp", isAtRoot: true, header: sent.Header}
	if sent.Body != nil {
		defer sent.Body.Close()
		var err error
		r.body, err = io.ReadAll(sent.Body)
		if err != nil {
			return nil, err
		}
	}
	return t.client.open(sent.Context(), r)
}
