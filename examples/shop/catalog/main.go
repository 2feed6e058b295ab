// Catalog serves the shop's products and prices over gRPC.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"google.golang.org/grpc"

	shopv1 "example.com/shop/catalog/gen/shop/v1"
	"example.com/shop/catalog/products"
)

func main() {
	if err := run(cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:50051")); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	tracing, err := startTracing(ctx)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}

	server := grpc.NewServer(grpc.StatsHandler(otelgrpc.NewServerHandler()))
	shopv1.RegisterCatalogServer(server, &catalogServer{store: products.NewShelf()})
	context.AfterFunc(ctx, server.GracefulStop)

	log.Printf("listening on %s", listener.Addr())
	return errors.Join(server.Serve(listener), tracing.Shutdown(context.Background()))
}
