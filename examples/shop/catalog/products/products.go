// Package products holds what the shop sells.
package products

import "slices"

// Product is one thing on sale.
type Product struct {
	SKU        string
	Name       string
	PriceCents int64
}

// Store finds products.
type Store interface {
	All() []Product
	Find(sku string) (Product, bool)
}

// Shelf is a Store that is kept in memory.
type Shelf struct {
	products []Product
}

// NewShelf returns a Shelf with the shop's usual stock.
func NewShelf() *Shelf {
	return &Shelf{products: []Product{
		{SKU: "kettle", Name: "Gooseneck kettle", PriceCents: 5400},
		{SKU: "mug", Name: "Stoneware mug", PriceCents: 1200},
		{SKU: "sencha", Name: "Sencha, 100 g", PriceCents: 950},
	}}
}

// All returns every product.
func (s *Shelf) All() []Product {
	return slices.Clone(s.products)
}

// Find returns the product with the given SKU.
func (s *Shelf) Find(sku string) (Product, bool) {
	for _, product := range s.products {
		if product.SKU == sku {
			return product, true
		}
	}
	return Product{}, false
}
