"""The seeded faults. Each is one commit, with a subject that does not give it away."""

from dataclasses import dataclass

from edits import (
    API,
    APP,
    BROWSE,
    CART,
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
    Commit,
    Edit,
    append,
    before,
    commit,
    need,
    swap,
)

BUY = "POST /api/checkout"
LIST = "GET /api/products"
SHOW = "GET /api/products/{sku}"
TRACK = "GET /api/orders/{id}/shipment"
SHIP = f"example-shop:{CONSUMER}::orders.placed::consumer"
TIME = 'import "time"'
PAUSE = 'import { setTimeout as pause } from "node:timers/promises";'


@dataclass(frozen=True)
class Fault:
    name: str
    # `errors`, `slowness`, or `refusals` for answers such as 400 that no span calls an error.
    kind: str
    # What someone on call would ask about.
    endpoint: str
    commit: Commit


def fault(name: str, kind: str, endpoint: str, subject: str, *edits: Edit) -> Fault:
    return Fault(name, kind, endpoint, commit(subject, *edits))


# Factors may be fitted to these.
DEVELOPMENT = [
    fault(
        "total-divides-by-zero",
        "errors",
        BUY,
        "Spread the discount over the extra items",
        swap(PRICING, "(line.Quantity)/100", "(line.Quantity)/100/(line.Quantity-1)"),
    ),
    fault(
        "discount-table-overrun",
        "errors",
        BUY,
        "Look up small discounts in a table",
        swap(
            PRICING,
            "\tdefault:\n\t\treturn 0",
            "\tdefault:\n\t\treturn []int64{0, 0}[quantity]",
        ),
    ),
    fault(
        "quote-needs-stock",
        "errors",
        BUY,
        "Check stock when pricing",
        before(
            SERVER,
            "\t\tlines = append",
            "\t\tif line.GetQuantity() > 2 {\n"
            '\t\t\treturn nil, status.Error(codes.Internal, "stock is unknown")\n\t\t}\n',
        ),
    ),
    fault(
        "find-slices-short-sku",
        "errors",
        SHOW,
        "Skip products of another family early",
        swap(
            PRODUCTS,
            "range s.products {\n",
            "range s.products {\n\t\tif product.SKU[:4] != sku[:4] {\n\t\t\tcontinue\n\t\t}\n",
        ),
    ),
    fault(
        "message-nil-map",
        "errors",
        LIST,
        "Count how often each product is shown",
        append(SERVER, "\nvar shown map[string]int\n"),
        before(SERVER, "\treturn &shopv1.Product{", "\tshown[product.SKU]++\n"),
    ),
    fault(
        "find-inverted",
        "refusals",
        SHOW,
        "Treat dear products as withdrawn",
        swap(SERVER, "if !ok {", "if !ok || product.PriceCents > 1000 {"),
    ),
    fault(
        "total-sleeps",
        "slowness",
        BUY,
        "Wait for the exchange rate to settle",
        need(PRICING, TIME),
        before(PRICING, "\tvar total int64", "\ttime.Sleep(120 * time.Millisecond)\n"),
    ),
    fault(
        "find-hashes",
        "slowness",
        SHOW,
        "Verify the shelf before a lookup",
        need(PRODUCTS, 'import "crypto/sha256"'),
        append(
            PRODUCTS,
            "\nfunc verify(sku string) {\n\tsum := sha256.Sum256([]byte(sku))\n"
            "\tfor range 400000 {\n\t\tsum = sha256.Sum256(sum[:])\n\t}\n}\n",
        ),
        before(PRODUCTS, "\tfor _, product := range s.products", "\tverify(sku)\n"),
    ),
    fault(
        "list-throttled",
        "slowness",
        LIST,
        "Pace the listing",
        need(SERVER, TIME),
        before(
            SERVER,
            "\t\tresponse.Products = append",
            "\t\t<-time.After(30 * time.Millisecond)\n",
        ),
    ),
    fault(
        "handler-reads-missing-field",
        "errors",
        BUY,
        "Take the cart from its own field",
        swap(CHECKOUT, "request.body?.lines", "request.body.cart.lines"),
    ),
    fault(
        "json-middleware-removed",
        "refusals",
        BUY,
        "Drop unused middleware",
        swap(APP, "app.use(express.json());\n", ""),
    ),
    fault(
        "error-handler-throws",
        "errors",
        SHOW,
        "Put the request's id in refusals",
        before(
            ERRORS,
            "    response.status(error",
            '    response.set("X-Request", _request.headers["x-request-id"]!.toString());\n',
        ),
    ),
    fault(
        "cart-calls-missing-method",
        "errors",
        BUY,
        "Normalise a cart's SKUs",
        swap(CART, "quantities.set(line.sku,", "quantities.set(line.sku.strip(),"),
    ),
    fault(
        "event-bigint",
        "errors",
        BUY,
        "Stamp each order message",
        swap(
            EVENTS,
            "JSON.stringify(order)",
            "JSON.stringify({ ...order, at: process.hrtime.bigint() })",
        ),
    ),
    fault(
        "shipment-wrong-port",
        "errors",
        TRACK,
        "Use fulfilment's internal address",
        swap(
            ORDERS,
            'process.env.FULFILMENT_URL ?? "http://127.0.0.1:8000"',
            'process.env.FULFILMENT_INTERNAL_URL ?? "fulfilment"',
        ),
    ),
    fault(
        "client-returns-nothing",
        "errors",
        BUY,
        "Unwrap the quote in the client",
        swap(
            CLIENT,
            "done));\n}\n\nfunction reply",
            "done)).then((it: any) => it.quote);\n}\n\nfunction reply",
        ),
    ),
    fault(
        "checkout-n-plus-one",
        "slowness",
        BUY,
        "Check that every product still exists",
        need(CHECKOUT, 'import { getProduct } from "../catalog.js";'),
        before(
            CHECKOUT,
            "  const { totalCents }",
            "  for (const line of lines) {\n"
            "    for (let unit = 0; unit < line.quantity * 10; unit++) await "
            "getProduct(line.sku);\n  }\n",
        ),
    ),
    fault(
        "event-waits",
        "slowness",
        BUY,
        "Give the broker time before flushing",
        need(EVENTS, PAUSE),
        before(EVENTS, "      await nats.flush", "      await pause(100);\n"),
    ),
    fault(
        "middleware-derives-key",
        "slowness",
        LIST,
        "Fingerprint each visitor",
        need(APP, 'import { pbkdf2Sync } from "node:crypto";'),
        before(
            APP,
            'app.use("/api/products"',
            "app.use((request, response, next) => {\n"
            '  response.set("X-Visitor", pbkdf2Sync(request.ip ?? "", "shop", 60000, 8, '
            '"sha512").toString("hex"));\n  next();\n});\n',
        ),
    ),
    fault(
        "consumer-wrong-key",
        "errors",
        SHIP,
        "Read the order's total in snake case",
        swap(CONSUMER, '"totalCents"', '"total_cents"'),
    ),
    fault(
        "carrier-threshold-text",
        "errors",
        SHIP,
        "Make the courier's threshold a setting",
        need(SHIPMENTS, "import os"),
        swap(SHIPMENTS, "= 7500", '= os.environ.get("COURIER_FROM_CENTS", "7500")'),
    ),
    fault(
        "shipment-new-field",
        "errors",
        SHIP,
        "Give shipments a tracking code",
        swap(SHIPMENTS, "    carrier: str\n", "    carrier: str\n    tracking: str\n"),
    ),
    fault(
        "producer-renames-field",
        "errors",
        SHIP,
        "Wrap order messages in an envelope",
        swap(EVENTS, "JSON.stringify(order)", "JSON.stringify({ version: 2, order })"),
    ),
    fault(
        "find-raises",
        "errors",
        TRACK,
        "Index shipments directly",
        swap(SHIPMENTS, "self._shipments.get(order_id)", "self._shipments[order_id]"),
    ),
    fault(
        "api-returns-wrong-shape",
        "errors",
        TRACK,
        "Answer with the carrier alone",
        swap(API, "    return shipment\n", "    return shipment.carrier\n"),
    ),
    fault(
        "api-polls",
        "slowness",
        TRACK,
        "Give a late shipment time to arrive",
        need(API, "import asyncio"),
        before(API, "    if shipment is None", "    await asyncio.sleep(0.1)\n"),
    ),
    fault(
        "ship-blocks",
        "slowness",
        SHIP,
        "Print a label for each shipment",
        need(SHIPMENTS, "import hashlib"),
        before(
            SHIPMENTS,
            "        self._shipments[order_id] =",
            '        hashlib.pbkdf2_hmac("sha512", order_id.encode(), b"label", 50_000)\n',
        ),
    ),
    fault(
        "cart-limit-too-low",
        "refusals",
        BUY,
        "Tighten the check of quantities",
        swap(CART, "line.quantity < 1", "line.quantity < 3"),
    ),
]

# No factor may be fitted to these.
HELD_OUT = [
    fault(
        "total-first-line",
        "errors",
        BUY,
        "Make the second line's first item free",
        before(PRICING, "\tvar total int64", "\tlines[1].Quantity--\n"),
    ),
    fault(
        "get-unimplemented",
        "errors",
        SHOW,
        "Put product pages behind a flag",
        need(SERVER, 'import "os"'),
        before(
            SERVER,
            "\tproduct, err := s.find(request",
            '\tif os.Getenv("PRODUCT_PAGES") == "" {\n'
            '\t\treturn nil, status.Error(codes.Unavailable, "switched off")\n\t}\n',
        ),
    ),
    fault(
        "not-found-as-internal",
        "errors",
        SHOW,
        "Use one code for lookup failures",
        swap(SERVER, "codes.NotFound", "codes.Internal"),
    ),
    fault(
        "all-overruns",
        "errors",
        LIST,
        "List the first page of products",
        swap(PRODUCTS, "slices.Clone(s.products)", "slices.Clone(s.products[:20])"),
    ),
    fault(
        "discount-spins",
        "slowness",
        BUY,
        "Simulate demand for the discount",
        need(PRICING, 'import "math/rand"'),
        before(PRICING, "\tswitch {", "\t_ = rand.Perm(2000000)\n"),
    ),
    fault(
        "lookup-backs-off",
        "slowness",
        BUY,
        "Smooth the load on the store",
        need(SERVER, TIME),
        before(SERVER, "\tproduct, ok :=", "\ttime.Sleep(60 * time.Millisecond)\n"),
    ),
    fault(
        "reply-inverted",
        "errors",
        SHOW,
        "Treat only bad arguments as refusals",
        swap(CLIENT, "status.NOT_FOUND", "status.INVALID_ARGUMENT"),
    ),
    fault(
        "list-reads-missing-field",
        "errors",
        LIST,
        "Show each product's first picture",
        swap(
            BROWSE,
            "await listProducts())",
            "(await listProducts()).map((it: any) => ({ ...it, picture: it.pictures[0] })))",
        ),
    ),
    fault(
        "error-handler-raises-status",
        "errors",
        SHOW,
        "Keep statuses in range",
        swap(ERRORS, "status(error.status)", "status(Math.max(error.status, 599))"),
    ),
    fault(
        "body-limit-too-low",
        "refusals",
        BUY,
        "Limit the size of bodies",
        swap(APP, "express.json()", "express.json({ limit: 50 })"),
    ),
    fault(
        "shipment-read-twice",
        "errors",
        TRACK,
        "Pass on the size of a shipment",
        before(
            ORDERS,
            "  response.status(shipment",
            '  response.set("X-Size", String((await shipment.text()).length));\n',
        ),
    ),
    fault(
        "cart-regex",
        "slowness",
        BUY,
        "Validate the form of a SKU",
        before(
            CART,
            "    quantities.set",
            '    if (/^(\\w+\\s?)+$/.test(line.sku.padEnd(23, "x") + "!")) continue;\n',
        ),
    ),
    fault(
        "shipment-retries",
        "slowness",
        TRACK,
        "Warm up fulfilment before asking",
        before(
            ORDERS,
            "  const shipment =",
            "  for (let attempt = 0; attempt < 15; attempt++) await (await "
            "fetch(`${FULFILMENT_URL}/shipments/warm`)).text();\n",
        ),
    ),
    fault(
        "carrier-table-gap",
        "errors",
        SHIP,
        "Choose carriers from a table",
        swap(
            SHIPMENTS,
            '"courier" if total_cents >= COURIER_FROM_CENTS else "post"',
            '{0: "post", 1: "courier"}[total_cents // COURIER_FROM_CENTS]',
        ),
    ),
    fault(
        "api-parses-id",
        "errors",
        TRACK,
        "Look up shipments by number",
        swap(API, "warehouse.find(order_id)", "warehouse.find(str(int(order_id)))"),
    ),
    fault(
        "warehouse-list",
        "errors",
        SHIP,
        "Keep shipments in order of arrival",
        swap(SHIPMENTS, "dict[str, Shipment] = {}", "list[Shipment] = []"),
    ),
    fault(
        "find-copies",
        "slowness",
        TRACK,
        "Look up shipments in a snapshot",
        need(SHIPMENTS, "import copy"),
        before(
            SHIPMENTS,
            "        return self._shipments.get",
            "        copy.deepcopy([[number] for number in range(20_000)])\n",
        ),
    ),
]

FAULTS = DEVELOPMENT + HELD_OUT
