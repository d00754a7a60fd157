package cli

import (
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stoker/stoker/api/client"
)

type mcpCommand struct {
	Remote remoteFlags `embed:""`
}

func (mcpCommand) Help() string {
	return "An agent's host starts this command. It passes each call on to the server's /mcp, so the tools and the rules are the server's."
}

func (c mcpCommand) Run(ctx context.Context, shell *Shell) error {
	api, err := c.Remote.client(shell)
	if err != nil {
		return err
	}
	if _, err := api.Me(ctx); err != nil { // It has the plainest errors for a wrong address or token.
		return err
	}
	remote, err := connectMCP(ctx, api)
	if err != nil {
		return err
	}
	greeting := remote.InitializeResult()
	local := mcp.NewServer(greeting.ServerInfo, &mcp.ServerOptions{Instructions: greeting.Instructions})
	for tool, err := range remote.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		local.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result, err := callMCP(ctx, api, &mcp.CallToolParams{Name: call.Params.Name, Arguments: call.Params.Arguments})
			if err != nil { // The model can act on a result, and never sees an error of the protocol.
				result = new(mcp.CallToolResult)
				result.SetError(err)
			}
			return result, nil
		})
	}
	if err := remote.Close(); err != nil {
		return err
	}
	return local.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(shell.In), Writer: unclosed{shell.Out}})
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

func connectMCP(ctx context.Context, api *client.Client) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{
		Endpoint: api.URL + "/mcp", HTTPClient: &http.Client{Transport: api.MCPTransport()}, DisableStandaloneSSE: true, MaxRetries: -1,
	}
	return mcp.NewClient(&mcp.Implementation{Name: "stoker mcp", Version: "1"}, nil).Connect(ctx, transport, nil)
}

// callMCP connects for each call, so that a restart of the server breaks no more than one.
func callMCP(ctx context.Context, api *client.Client, call *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	remote, err := connectMCP(ctx, api)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	return remote.CallTool(ctx, call)
}
