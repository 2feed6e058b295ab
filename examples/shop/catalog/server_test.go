package main

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	shopv1 "example.com/shop/catalog/gen/shop/v1"
	"example.com/shop/catalog/products"
)

func TestPriceCartAddsUpItsLines(t *testing.T) {
	server := &catalogServer{store: products.NewShelf()}
	lines := []*shopv1.CartLine{{Sku: "kettle", Quantity: 1}, {Sku: "mug", Quantity: 4}}
	quote, err := server.PriceCart(t.Context(), &shopv1.PriceCartRequest{Lines: lines})
	if err != nil || quote.GetTotalCents() != 9960 {
		t.Errorf("got %v, %v; want 9960 cents", quote, err)
	}
}

func TestGetProductRefusesAnUnknownSKU(t *testing.T) {
	server := &catalogServer{store: products.NewShelf()}
	_, err := server.GetProduct(t.Context(), &shopv1.GetProductRequest{Sku: "samovar"})
	if status.Code(err) != codes.NotFound {
		t.Errorf("got %v, want NotFound", err)
	}
}
