package main

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	shopv1 "example.com/shop/catalog/gen/shop/v1"
	"example.com/shop/catalog/pricing"
	"example.com/shop/catalog/products"
)

type catalogServer struct {
	shopv1.UnimplementedCatalogServer
	store products.Store
}

func (s *catalogServer) ListProducts(context.Context, *shopv1.ListProductsRequest) (*shopv1.ListProductsResponse, error) {
	response := &shopv1.ListProductsResponse{}
	for _, product := range s.store.All() {
		response.Products = append(response.Products, toMessage(product))
	}
	return response, nil
}

func (s *catalogServer) GetProduct(_ context.Context, request *shopv1.GetProductRequest) (*shopv1.Product, error) {
	product, err := s.find(request.GetSku())
	if err != nil {
		return nil, err
	}
	return toMessage(product), nil
}

func (s *catalogServer) PriceCart(_ context.Context, request *shopv1.PriceCartRequest) (*shopv1.Quote, error) {
	var lines []pricing.Line
	for _, line := range request.GetLines() {
		product, err := s.find(line.GetSku())
		if err != nil {
			return nil, err
		}
		lines = append(lines, pricing.Line{UnitCents: product.PriceCents, Quantity: int64(line.GetQuantity())})
	}
	return &shopv1.Quote{TotalCents: pricing.Total(lines)}, nil
}

func (s *catalogServer) find(sku string) (products.Product, error) {
	product, ok := s.store.Find(sku)
	if !ok {
		return product, status.Errorf(codes.NotFound, "no product %q", sku)
	}
	return product, nil
}

func toMessage(product products.Product) *shopv1.Product {
	return &shopv1.Product{Sku: product.SKU, Name: product.Name, PriceCents: product.PriceCents}
}
