"""What is sent for an order, and by whom."""

from dataclasses import dataclass

COURIER_FROM_CENTS = 7500


@dataclass(frozen=True)
class Shipment:
    order_id: str
    carrier: str


def choose_carrier(total_cents: int) -> str:
    """Valuable orders go by courier."""
    return "courier" if total_cents >= COURIER_FROM_CENTS else "post"


class Warehouse:
    def __init__(self) -> None:
        self._shipments: dict[str, Shipment] = {}

    def ship(self, order_id: str, total_cents: int) -> None:
        self._shipments[order_id] = Shipment(order_id, choose_carrier(total_cents))

    def find(self, order_id: str) -> Shipment | None:
        return self._shipments.get(order_id)


warehouse = Warehouse()
