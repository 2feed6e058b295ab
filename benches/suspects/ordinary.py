"""Commits that break nothing. Most change code that requests run, and over half its logic."""

from edits import (
    API,
    APP,
    BROWSE,
    CART,
    CATALOG_MAIN,
    CHECKOUT,
    CLIENT,
    CONSUMER,
    ERRORS,
    EVENTS,
    ORDERS,
    PRICING,
    PRODUCTS,
    SERVER,
    SHIPMENTS,
    append,
    before,
    commit,
    need,
    rename,
    swap,
)

LOGIC = [
    commit(
        "Give a discount from fifty items",
        before(PRICING, "\tcase quantity >= 10:", "\tcase quantity >= 50:\n\t\treturn 20\n"),
    ),
    commit(
        "Skip empty lines when pricing",
        swap(
            PRICING,
            "range lines {\n",
            "range lines {\n\t\tif line.Quantity == 0 {\n\t\t\tcontinue\n\t\t}\n",
        ),
    ),
    commit(
        "Never quote a negative total",
        swap(PRICING, "\treturn total\n", "\treturn max(total, 0)\n"),
    ),
    commit(
        "Allocate a cart's lines once",
        swap(
            SERVER,
            "var lines []pricing.Line",
            "lines := make([]pricing.Line, 0, len(request.GetLines()))",
        ),
    ),
    commit(
        "Refuse carts of more than 500 lines",
        before(
            SERVER,
            "\tfor _, line := range request.GetLines()",
            "\tif len(request.GetLines()) > 500 {\n"
            '\t\treturn nil, status.Error(codes.InvalidArgument, "too many lines")\n\t}\n',
        ),
    ),
    commit(
        "Ignore spaces around a SKU",
        need(SERVER, 'import "strings"'),
        swap(SERVER, "s.store.Find(sku)", "s.store.Find(strings.TrimSpace(sku))"),
    ),
    commit(
        "Match SKUs in any case",
        need(PRODUCTS, 'import "strings"'),
        swap(PRODUCTS, "product.SKU == sku", "strings.EqualFold(product.SKU, sku)"),
    ),
    commit(
        "Hide products without a price",
        swap(
            SERVER,
            "range s.store.All() {\n",
            "range s.store.All() {\n\t\tif product.PriceCents == 0 {\n\t\t\tcontinue\n\t\t}\n",
        ),
    ),
    commit(
        "Trim product names",
        need(SERVER, 'import "strings"'),
        swap(SERVER, "Name: product.Name", "Name: strings.TrimSpace(product.Name)"),
    ),
    commit(
        "Stock a teapot",
        before(
            PRODUCTS,
            "\t}}\n",
            '\t\t{SKU: "teapot", Name: "Cast iron teapot", PriceCents: 3900},\n',
        ),
    ),
    commit(
        "Limit a cart to 100 lines",
        before(
            CART,
            "  const quantities",
            '  if (lines.length > 100) {\n    throw new Refusal(400, "the cart is too large");\n'
            "  }\n",
        ),
    ),
    commit(
        "Accept only safe integers as quantities",
        swap(CART, "Number.isInteger", "Number.isSafeInteger"),
    ),
    commit(
        "Sort a cart's lines",
        swap(
            CART,
            "({ sku, quantity }));",
            "({ sku, quantity })).sort((a, b) => a.sku.localeCompare(b.sku));",
        ),
    ),
    commit(
        "Say where a new order's shipment is",
        before(
            CHECKOUT,
            "  response.status(201)",
            "  response.location(`/api/orders/${order.id}/shipment`);\n",
        ),
    ),
    commit(
        "Keep checkouts out of caches",
        before(
            CHECKOUT,
            "  const lines =",
            '  response.set("Cache-Control", "no-store");\n',
        ),
    ),
    commit(
        "Let browsers cache the product list",
        before(
            BROWSE,
            "  response.json(await listProducts",
            '  response.set("Cache-Control", "max-age=60");\n',
        ),
    ),
    commit(
        "Lower the case of a requested SKU",
        swap(BROWSE, "request.params.sku", "request.params.sku.toLowerCase()"),
    ),
    commit(
        "List products by name",
        swap(
            CLIENT,
            "return response.products",
            "return response.products.sort((a, b) => a.name.localeCompare(b.name))",
        ),
    ),
    commit(
        "Copy a cart's lines before sending them",
        swap(
            CLIENT,
            "client.priceCart({ lines }",
            "client.priceCart({ lines: [...lines] }",
        ),
    ),
    commit(
        "Put the status in a refusal's body",
        swap(
            ERRORS,
            "{ error: error.message }",
            "{ error: error.message, status: error.status }",
        ),
    ),
    commit(
        "Mark order messages as JSON",
        before(
            EVENTS,
            "      propagation.inject",
            '      carrier.set("Content-Type", "application/json");\n',
        ),
    ),
    commit(
        "Put the order's id on its span",
        before(EVENTS, "    try {\n", '    span.setAttribute("order.id", order.id);\n'),
    ),
    commit(
        "Stop naming the framework in headers",
        before(APP, 'app.use("/api/products"', 'app.disable("x-powered-by");\n'),
    ),
    commit(
        "Keep shipments out of caches",
        before(
            ORDERS,
            "  const shipment =",
            '  response.set("Cache-Control", "no-store");\n',
        ),
    ),
    commit(
        "Ship each order once",
        before(
            SHIPMENTS,
            "        self._shipments[order_id] =",
            "        if order_id in self._shipments:\n            return\n",
        ),
    ),
    commit(
        "Send very valuable orders insured",
        before(
            SHIPMENTS,
            '    return "courier"',
            '    if total_cents >= 100_000:\n        return "insured"\n',
        ),
    ),
    commit(
        "Ignore empty messages",
        before(
            CONSUMER,
            "        order = json",
            "        if not message.data:\n            return\n",
        ),
    ),
    commit(
        "Decode messages as UTF-8",
        swap(
            CONSUMER,
            "json.loads(message.data)",
            'json.loads(message.data.decode("utf-8"))',
        ),
    ),
    commit(
        "Refuse very long order ids",
        before(
            API,
            "    shipment = warehouse",
            '    if len(order_id) > 200:\n        raise HTTPException(400, "the id is too long")\n',
        ),
    ),
    commit(
        "Find shipments in any case",
        swap(SHIPMENTS, ".get(order_id)", ".get(order_id.lower())"),
    ),
]

LESSER = [
    commit("Raise the bulk discount", swap(PRICING, "return 15", "return 18")),
    commit("Put up the price of mugs", swap(PRODUCTS, "1200", "1300")),
    commit("Use the courier from 80", swap(SHIPMENTS, "= 7500", "= 8000")),
    commit(
        "Reword the refusal of an empty cart",
        swap(CART, "the cart is empty", "your cart is empty"),
    ),
    commit(
        "Reword the refusal of a bad line",
        swap(CART, "each line needs", "every line needs"),
    ),
    commit(
        "Reword the answer for an unknown product",
        swap(SERVER, "no product %q", "there is no product %q"),
    ),
    commit(
        "Reword the answer for an unshipped order",
        swap(API, "has not been shipped", "is not on its way yet"),
    ),
    commit(
        "Log each order",
        before(
            CHECKOUT,
            "  await announceOrder",
            "  console.log(`placing order ${order.id}`);\n",
        ),
    ),
    commit(
        "Log each shipment",
        need(CONSUMER, "import logging"),
        before(
            CONSUMER,
            "        warehouse.ship",
            '        logging.info("shipping an order")\n',
        ),
    ),
    commit(
        "Log each quote",
        need(SERVER, 'import "log"'),
        before(
            SERVER,
            "\treturn &shopv1.Quote",
            '\tlog.Printf("pricing %d lines", len(lines))\n',
        ),
    ),
    rename("Call the undiscounted amount a subtotal", "gross", "subtotal", PRICING),
    rename("Rename bulkDiscount", "bulkDiscount", "discountPercent", PRICING),
    rename("Rename toMessage", "toMessage", "productMessage", SERVER),
    rename(
        "Rename parseCart",
        "parseCart",
        "readCart",
        CART,
        CHECKOUT,
        "storefront/src/cart.test.ts",
    ),
    rename("Rename choose_carrier", "choose_carrier", "carrier_for", SHIPMENTS),
    commit(
        "Reword the catalog's first log line",
        swap(CATALOG_MAIN, '"listening on', '"catalog listening on'),
    ),
]

ASIDE = [
    commit(
        "Explain how discounts round",
        before(PRICING, "func Total", "// Each line's discount is rounded down.\n"),
    ),
    commit(
        "Explain the checkout",
        before(CHECKOUT, "checkout.post", "// Prices the cart, and announces the order.\n"),
    ),
    commit(
        "Document the warehouse",
        swap(
            SHIPMENTS,
            "class Warehouse:\n",
            'class Warehouse:\n    """Keeps shipments in memory."""\n\n',
        ),
    ),
    commit(
        "Say how to report a fault",
        append("README.md", "\nReport faults in the tracker.\n"),
    ),
    commit(
        "Test an empty cart's total",
        append(
            "catalog/pricing/pricing_test.go",
            "\nfunc TestNothingIsFree(t *testing.T) {\n\tif Total(nil) != 0 {\n\t\tt.Fail()\n"
            "\t}\n}\n",
        ),
    ),
    commit(
        "Test a free order",
        append(
            "fulfilment/tests/test_shipments.py",
            '\n\ndef test_a_free_order_ships():\n    Warehouse().ship("free", 0)\n',
        ),
    ),
    commit(
        "Add a health check",
        before(
            APP,
            'app.use("/api/orders"',
            'app.get("/healthz", (_request, response) => void response.end());\n',
        ),
    ),
    commit(
        "Describe the storefront's package",
        before(
            "storefront/package.json",
            '  "private"',
            '  "description": "The shop\'s API",\n',
        ),
    ),
    commit(
        "Label the catalog's image",
        append("catalog/Dockerfile", "LABEL team=catalog\n"),
    ),
]

ORDINARY = LOGIC + LESSER + ASIDE
