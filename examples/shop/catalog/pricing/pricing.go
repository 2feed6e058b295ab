// Package pricing turns list prices into what a customer pays.
package pricing

// Line is some quantity of one product.
type Line struct {
	UnitCents int64
	Quantity  int64
}

// Total is the price of all the lines, in cents, after discounts.
func Total(lines []Line) int64 {
	var total int64
	for _, line := range lines {
		gross := line.UnitCents * line.Quantity
		total += gross - gross*bulkDiscount(line.Quantity)/100
	}
	return total
}

// bulkDiscount is the percentage taken off a line for its size.
func bulkDiscount(quantity int64) int64 {
	switch {
	case quantity >= 10:
		return 15
	case quantity >= 3:
		return 5
	default:
		return 0
	}
}
