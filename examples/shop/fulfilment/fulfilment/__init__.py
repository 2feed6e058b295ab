"""Ships the orders that the storefront announces."""
