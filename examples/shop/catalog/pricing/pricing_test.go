package pricing

import "testing"

func TestLargerLinesCostLessApiece(t *testing.T) {
	for quantity, want := range map[int64]int64{2: 2000, 3: 2850, 10: 8500} {
		if got := Total([]Line{{UnitCents: 1000, Quantity: quantity}}); got != want {
			t.Errorf("%d items cost %d, want %d", quantity, got, want)
		}
	}
}
