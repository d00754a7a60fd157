package stacks

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
)

const maxEventBytes = 64 << 20

// relay stands between the CLI and the Automation API's event server, which must see exactly one stream.
// With none, as when the CLI fails early, Preview leaks a goroutine. With two, it closes a channel twice
// and the process panics.
type relay struct {
	rpc.UnimplementedEventsServer
	mu       sync.Mutex
	upstream rpc.Events_StreamEventsClient
}

// relayEvents returns the address to give the CLI in place of target. When stop returns, every event has
// been delivered.
func relayEvents(ctx context.Context, target string) (address string, stop func(), err error) {
	connection, err := grpc.NewClient("passthrough:///"+strings.Replace(target, "tcp://localhost", "127.0.0.1", 1),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return "", nil, err
	}
	upstream, err := rpc.NewEventsClient(connection).StreamEvents(ctx)
	if err != nil {
		return "", nil, errors.Join(err, connection.Close())
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, errors.Join(err, connection.Close())
	}
	server := grpc.NewServer(grpc.WaitForHandlers(true), grpc.MaxRecvMsgSize(maxEventBytes))
	rpc.RegisterEventsServer(server, &relay{upstream: upstream})
	go server.Serve(listener) //nolint:errcheck // It ends with Stop.

	return "tcp://" + listener.Addr().String(), func() {
		server.Stop()
		// A broken stream reaches the reader as an event with an error.
		_, _ = upstream.CloseAndRecv()
		_ = connection.Close()
	}, nil
}

func (r *relay) StreamEvents(stream rpc.Events_StreamEventsServer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&emptypb.Empty{})
		}
		if err == nil {
			err = r.upstream.Send(request)
		}
		if err != nil {
			return err
		}
	}
}
